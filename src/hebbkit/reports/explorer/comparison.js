// The selected rows beside the rest, all the rows, a cluster or a selection that was kept.

import { members, titleOfCluster } from "clusters.js";
import { classColours } from "colours.js";
import { button, byId, deviationBar, Excerpt, headings, make, swatch } from "dom.js";
import { colourBy, layerOf } from "map.js";
import { classCounts, features, quantities, ranked, total } from "measures.js";
import { prototypePicture } from "prototypes.js";
import { inWords, selection } from "selection.js";
import { allRows, briefName, categories, named, report, rowsWhere } from "table.js";
import { addView } from "views.js";
import { count, percent, shortened } from "words.js";

const BINS = 32;
const NOTABLE = 0.3;
const MOST_CLASSES = 6;
const menu = byId("compare-with");
const kept = [];
let choices = [];

function offer() {
  const before = choices[menu.value]?.name;
  choices = [
    { name: "the rest", rows: () => rowsWhere((row) => !selection.mask[row]) },
    { name: "all rows", rows: () => allRows },
    ...kept,
    ...members().map(({ rows }, cluster) => ({ name: titleOfCluster(cluster), rows: () => rows })),
  ];
  menu.replaceChildren(
    ...choices.map(({ name }, at) => make("option", { value: at }, shortened(name, 60))),
  );
  menu.value = Math.max(
    choices.findIndex(({ name }) => name === before),
    0,
  );
}

// The other rows' histogram in grey, and the selected rows' as a line over it.
function histograms(measure, rows, others) {
  const canvas = make("canvas", {
    width: 8 * BINS,
    height: 48,
    class: "histogram",
    "aria-hidden": true,
    title: "The selected rows are blue, and the others grey.",
  });
  const pen = canvas.getContext("2d");
  const both = [others, rows].map((own) => measure.histogram(own, BINS));
  both.forEach((shares, isOwn) => {
    const tallest = Math.max(...shares) || 1;
    pen.fillStyle = isOwn ? "#0a5fb4b0" : "#c3cad4";
    shares.forEach((share, bin) =>
      pen.fillRect(8 * bin + isOwn, 48, 8 - 2 * isOwn, (-46 * share) / tallest),
    );
  });
  return make("td", {}, canvas);
}

export function measureName(measure) {
  const layer = layerOf(measure);
  const name = layer
    ? button(named(measure.name), () => colourBy(layer), {
        class: "plain",
        title: "Colour the map by this",
      })
    : named(measure.name);
  return make(
    "th",
    { scope: "row" },
    name,
    measure.column.role !== "learned" && make("small", {}, " carried"),
  );
}

function figures(measure, summary) {
  const typical = report.has_rows && measure.uneven && summary.known > 0;
  return make(
    "td",
    { class: "number" },
    measure.write(summary.mean),
    typical && make("small", {}, `typically ${measure.write(measure.typical(summary))}`),
  );
}

function drawQuantities(rows, others, otherName) {
  const compared = quantities.map((measure) => {
    const [own, other] = [measure.summary(rows), measure.summary(others)];
    return { measure, own, other, deviations: measure.deviations(own, other) };
  });
  // A column that is known in few of the rows counts for less.
  const merits = compared.map(
    ({ own, deviations }) =>
      (Math.abs(deviations) * own.known) / Math.min(selection.size, own.known + 25),
  );
  const order = ranked(merits);
  const lines = someQuantities.of(order).map((at) => {
    const { measure, own, other, deviations } = compared[at];
    const name = measureName(measure);
    if (own.known < selection.size - 0.5)
      name.append(make("small", {}, ` known in ${count(own.known)}`));
    const shapes = report.has_rows && histograms(measure, rows, others);
    return make(
      "tr",
      {},
      name,
      figures(measure, own),
      figures(measure, other),
      deviationBar(deviations),
      shapes,
    );
  });
  const names = ["Column", "Mean here", `Mean in ${otherName}`, "Deviations"];
  byId("comparison").replaceChildren(headings(names, report.has_rows ? ["Spread"] : []), ...lines);
  const leading = order
    .filter((at) => merits[at] >= NOTABLE)
    .slice(0, 4)
    .map((at) => compared[at]);
  const ways = [
    ["higher", 1],
    ["lower", -1],
  ].flatMap(([way, sign]) => {
    const own = leading
      .filter(({ deviations }) => sign * deviations > 0)
      .map(({ measure }) => briefName(measure.name));
    return own.length ? [`${way} in ${own.join(", ")}`] : [];
  });
  const said = ways.length ? ways.join("; and ") : "much the same in every column of numbers";
  const areBoth = rows.length && others.length;
  byId("difference").textContent = areBoth ? `Beside ${otherName}, these rows are ${said}.` : "";
}

function drawCategories(rows, others, otherName) {
  const compared = categories.map((column) => {
    const [own, other] = [classCounts(column, rows), classCounts(column, others)];
    const [size, otherSize] = [total(own), total(other)];
    const gaps = own.map((members, at) => Math.abs(members / size - other[at] / otherSize));
    return { column, own, other, size, otherSize, gap: total(gaps) };
  });
  const groups = someCategories.of(ranked(compared.map(({ gap }) => gap))).map((at) => {
    const { column, own, other, size, otherSize } = compared[at];
    const order = ranked(
      own.map((members, at) => members / (size || 1) + (1e-9 * other[at]) / (otherSize || 1)),
    );
    const shown =
      someClasses.isWhole || order.length <= MOST_CLASSES + 1
        ? order
        : order.slice(0, MOST_CLASSES);
    const line = (name, members, rest) =>
      make(
        "tr",
        {},
        make("td", { class: "wrap" }, name),
        make("td", { class: "number" }, count(members)),
        share(members / size, "own"),
        share(rest / otherSize, "other"),
      );
    const lines = shown.map((at) =>
      line([swatch(classColours(column).colours[at]), column.classes[at]], own[at], other[at]),
    );
    const rest = order.slice(shown.length);
    const together = (counts) => total(rest.map((at) => counts[at]));
    if (rest.length)
      lines.push(
        line(
          make("em", {}, `${rest.length} other values, together`),
          together(own),
          together(other),
        ),
      );
    return make(
      "tbody",
      {},
      headings(named(column.name), "Rows here", "Share here", `Share in ${otherName}`),
      lines,
    );
  });
  byId("mix").replaceChildren(...groups);
  const most = Math.max(0, ...categories.map(({ classes }) => classes.length));
  someClasses.of(new Array(most));
}

const share = (part, side) =>
  make(
    "td",
    { class: `bar ${side}`, style: `--from: 0%; --to: ${100 * (part || 0)}%` },
    percent(part),
  );

function draw() {
  byId("compared").hidden = !selection.exists || !selection.rows.length;
  byId("difference").textContent = selection.exists
    ? ""
    : "Nothing is selected. Click the map, drag a loop on it, or choose a cluster.";
  if (byId("compared").hidden) return;
  const { name, rows } = choices[menu.value];
  const others = rows();
  byId("compared-title").textContent = inWords();
  drawQuantities(selection.rows, others, shortened(name, 40));
  drawCategories(selection.rows, others, shortened(name, 40));
  if (report.picture)
    byId("mean-picture").replaceChildren(
      prototypePicture(features.map((feature) => feature.summary(selection.rows).mean)),
    );
}

const someQuantities = new Excerpt("more-quantities", "columns", 12, draw);
const someCategories = new Excerpt("more-categories", "categories", 6, draw);
const someClasses = new Excerpt("more-classes", "values", MOST_CLASSES + 1, draw);
menu.onchange = draw;
byId("keep").onclick = () => {
  const { rows, label } = selection;
  kept.push({
    name: `${String.fromCharCode(65 + (kept.length % 26))} (${label})`,
    rows: () => rows,
  });
  offer();
  menu.value = 1 + kept.length;
  draw();
  byId("difference").textContent =
    `These rows are kept as ${kept.at(-1).name}. Now select the rows to compare with them.`;
};
addView("selection", ["names"], offer);
addView("selection", ["selection", "names"], draw);
