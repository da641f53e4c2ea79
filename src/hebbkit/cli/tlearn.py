"""`hebbkit tlearn`: the original's flags, with long names beside them."""

import sys
from pathlib import Path
from typing import Annotated
lazy import secrets

import typer

from hebbkit.cli.console import note
from hebbkit.cli.options import option
from hebbkit.cli.results import hold, require_safe
from hebbkit.cli.shell import command
from hebbkit.core.errors import InputError
lazy from hebbkit.io.tlearn.project import Project, Simulation

_LEARN, _LOG, _TEST = "Learning", "Logging", "Testing"
_TICKS = "extra ticks per pattern belong to the older Unix program. Repeat the rows instead."
_REFUSED = {
    "-L": "real-time recurrent learning is left out. Use -Z, or a simple recurrent net.",
    "-I": "there is no prompt, and no blanking of inputs on extra ticks. Give every flag here.",
    "-n": _TICKS,
    "-T": _TICKS,
}


def tlearn(
    context: typer.Context,
    name: Annotated[
        str, option("The project: NAME.cf, .data and .teach.", None, "-f", "--project")
    ],
    sweeps: Annotated[
        int | None,
        option("Patterns to present. In a test, by default all.", None, "-s", "--sweeps", min=0),
    ] = None,
    load: Annotated[Path | None, option("Start from this .wts file.", None, "-l", "--load")] = None,
    seed: Annotated[
        int | None, option("By default a new one, which is printed.", None, "-S", "--seed", min=0)
    ] = None,
    rate: Annotated[float, option("The learning rate.", _LEARN, "-r", "--rate")] = 0.1,
    momentum: Annotated[float, option("The momentum.", _LEARN, "-m", "--momentum")] = 0.0,
    update: Annotated[
        int, option("Sweeps between updates.", _LEARN, "-U", "--update-every", min=1)
    ] = 1,
    random: Annotated[bool, option("Draw patterns at random.", _LEARN, "-R", "--random")] = False,
    resets: Annotated[bool, option("Use NAME.reset.", _LEARN, "-X", "--resets")] = False,
    forcing: Annotated[
        bool, option("Outputs pass on their targets.", _LEARN, "-t", "--teacher-forcing")
    ] = False,
    mode: Annotated[
        int,
        option(
            "0: squared error. 1: cross-entropy, logging RMS. 2: and logging it.",
            _LEARN,
            "-H",
            "--error-mode",
            min=0,
            max=2,
        ),
    ] = 0,
    offset: Annotated[
        float, option("The outputs' starting bias.", _LEARN, "-O", "--bias-offset")
    ] = 0.0,
    unroll: Annotated[
        int, option("Copies for backpropagation through time.", _LEARN, "-Z", "--unroll")
    ] = 0,
    rule: Annotated[str, option("backprop (the delta rule) or hebb.", _LEARN)] = "backprop",
    error_every: Annotated[
        int, option("Sweeps per line of NAME.err.", _LOG, "-E", "--error-every", min=0)
    ] = 0,
    checkpoint: Annotated[
        int, option("Sweeps between .wts files.", _LOG, "-C", "--checkpoint-every", min=0)
    ] = 0,
    stop: Annotated[
        float, option("Stop once a logged error is below this.", _LOG, "-M", "--stop-below")
    ] = 0.0,
    no_log: Annotated[
        bool, option("Do not add to NAME.cmd.", _LOG, "-i", "--no-command-log")
    ] = False,
    verify: Annotated[
        bool, option("Print the outputs; do not learn.", _TEST, "-V", "--verify")
    ] = False,
    probe: Annotated[
        bool, option("Print the selected nodes; do not learn.", _TEST, "-P", "--probe")
    ] = False,
    outputs: Annotated[
        bool, option("Print the outputs while learning.", _TEST, "-v", "--show-outputs")
    ] = False,
    selected: Annotated[
        bool, option("Print the selected nodes while learning.", _TEST, "-p", "--show-selected")
    ] = False,
    data: Annotated[Path | None, option("Use this .data file, not NAME.data.", _TEST)] = None,
    batch: Annotated[bool, typer.Option("-B", hidden=True)] = False,
) -> None:
    """Train or test a tlearn project. It writes tlearn's files, replacing them as tlearn does."""
    for word in context.args:
        if word[:2] in _REFUSED:
            raise InputError(f"{word[:2]} is not supported: {_REFUSED[word[:2]]}")
        if batch:
            raise InputError("-B takes no value. Set the bias offset with -O.")
        raise InputError(f"{word!r} is not a flag of tlearn.")
    learn = not (verify or probe)
    if learn and sweeps is None:
        raise InputError("Say how many sweeps to train for, such as -s 1000.")

    project, chosen = Project.open(name), secrets.randbelow(10**6) if seed is None else seed
    net = project.network(
        load,
        rule=rule,
        loss="cross-entropy" if mode else "squared",
        learning_rate=rate,
        momentum=momentum,
        update_every=update,
        order="random" if random else "sequential",
        teacher_forcing=forcing,
        unroll=unroll,
        bias_offset=offset,
        random_state=chosen,
    )
    if not learn and load is None:
        note("No weights were loaded (-l), so these are an untrained network's.")
    run = Simulation(
        n_sweeps=sweeps,
        learn=learn,
        use_resets=resets,
        error_every=error_every,
        checkpoint_every=checkpoint,
        stop_below=stop,
        log_cross_entropy=mode == 2,
        verify=verify or outputs,
        probe=probe or selected,
        novel=data,
        loaded=load,
    )
    log = project.file(".cmd")
    require_safe(run.replaces(project, net) + [log] * (not no_log), [*project.files(data), load])
    if learn or error_every:  # This one lock stands for all the files that runs write.
        hold(context, [project.file(".0.wts")], overwrite=True)
    errors = run(project, net, sys.stdout.write)
    if not no_log:
        _add_to_log(log, command(context, script=True, seed=chosen))
    if learn:
        last = f", last error {errors[-1]:g}" if errors else ""
        note(f"Wrote {project.root}.{net.n_sweeps_}.wts (seed {chosen}{last})")


def _add_to_log(log: Path, line: str) -> None:
    """The results are in place by now, so a log that cannot be written does not fail the run."""
    try:
        with log.open("a", encoding="utf-8") as file:
            file.write(line + "\n")
    except OSError as error:
        note(f"Warning: the command was not added to {log}: {error.strerror}.")
