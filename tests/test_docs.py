"""The console sessions in the pages are run, and must print what they show."""

import re
import shlex
from pathlib import Path

import pytest

PAGES = [
    page
    for page in (Path(__file__).parent.parent / "docs").glob("*.md")
    if "```console" in page.read_text()
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_console_sessions(page, hebbkit):
    sessions = "".join(re.findall(r"```console\n(.*?)```", page.read_text(), re.DOTALL))
    for command, shown in re.findall(r"^\$ hebbkit (.*)\n((?:[^$].*\n)*)", sessions, re.MULTILINE):
        command, _, file = command.partition(" > ")
        printed = hebbkit(shlex.split(command))
        if file:
            Path(file).write_text(printed)
        if shown:
            assert printed.split() == shown.split(), command
