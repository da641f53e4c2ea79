// Heat maps of the clusters: by the features that were learned from, and by each carried column.

import { cut, members, nameOf, pickCluster, titleOfCluster } from "clusters.js";
import { blues, blueToRed, colourBar, css, isDark } from "colours.js";
import { measureName } from "comparison.js";
import { button, byId, Excerpt, make } from "dom.js";
import { carried, classCounts, learned, ranked, total } from "measures.js";
import { allRows, categories, report } from "table.js";
import { addView, turnTo } from "views.js";
import { count, percent, shortened } from "words.js";

const REACH = 2.5; // Colours are full at so many deviations.
const MOST_WRITTEN = 12; // With more clusters than this, a cell's figure is in its tooltip.
const MOST_CLASSES = 15;

const filled = () => [...members().keys()].filter((cluster) => members()[cluster].rows.length);

function header() {
  const own = filled().map((cluster) => {
    const select = ({ shiftKey }) => {
      turnTo("selection");
      pickCluster(cluster, shiftKey);
    };
    const title = `Select ${titleOfCluster(cluster)}: ${count(members()[cluster].size)} rows`;
    const name = button(shortened(nameOf(cluster), 24), select, { class: "plain", title });
    return make(
      "th",
      { scope: "col", style: `border-bottom-color: ${cut.colours[cluster]}` },
      name,
    );
  });
  return make("thead", {}, make("tr", {}, make("td"), own, make("th", { scope: "col" }, "All")));
}

function heated(colour, text, title) {
  const style = `background: ${css(colour)}${isDark(colour) ? "; color: white" : ""}`;
  return make("td", { style, title, "aria-label": text }, cut.count <= MOST_WRITTEN && text);
}

// Each measure's summary in each cluster, and how much of its spread lies between them.
export function profileOf(measure) {
  cut.profiles ??= new Map();
  if (!cut.profiles.has(measure)) {
    const summaries = filled().map((cluster) => measure.summary(members()[cluster].rows));
    const deviations = summaries.map((summary) => measure.deviations(summary));
    const between = total(deviations.map((own, at) => summaries[at].known * own ** 2 || 0));
    cut.profiles.set(measure, { measure, summaries, deviations, between });
  }
  return cut.profiles.get(measure);
}

function meansLine({ measure, summaries, deviations }) {
  const cells = filled().map((cluster, at) => {
    const mean = measure.write(summaries[at].mean);
    const typical =
      measure.uneven && report.has_rows
        ? `, typically ${measure.write(measure.typical(summaries[at]))}`
        : "";
    const title = `${measure.name} in ${titleOfCluster(cluster)}: mean ${mean}${typical} (${deviations[at].toFixed(1)} deviations)`;
    return heated(blueToRed(0.5 + deviations[at] / REACH / 2), mean, title);
  });
  return make(
    "tr",
    {},
    measureName(measure),
    cells,
    make("td", {}, measure.write(measure.overall.mean)),
  );
}

// The features that most mark each cluster, grouped by the cluster in which each is highest.
function drawFeatures() {
  const profiles = learned.map(profileOf);
  const merits = profiles.map(() => 0);
  filled().forEach((_, cluster) => {
    const order = ranked(profiles.map(({ deviations }) => Math.abs(deviations[cluster])));
    order.forEach((at, rank) => (merits[at] = Math.max(merits[at], 1 / (rank + 1))));
  });
  const peak = ({ deviations }) => ranked(deviations)[0];
  const shown = someFeatures.of(ranked(merits)).map((at) => profiles[at]);
  shown.sort((a, b) => peak(a) - peak(b) || b.between - a.between);
  byId("heat-map").replaceChildren(header(), make("tbody", {}, shown.map(meansLine)));
}

function sharesLines(column) {
  const overall = classCounts(column, allRows);
  const counts = filled().map((cluster) => classCounts(column, members()[cluster].rows));
  const sizes = counts.map(total);
  const peaks = overall.map((_, own) =>
    Math.max(...counts.map((rows, at) => rows[own] / sizes[at] || 0)),
  );
  const shown = ranked(peaks)
    .slice(0, someClasses.isWhole ? Infinity : MOST_CLASSES)
    .sort((a, b) => a - b);
  const line = (name, text, of) => {
    const cells = filled().map((cluster, at) => {
      const share = of(counts[at]) / sizes[at];
      return heated(
        blues(share),
        percent(share),
        `${text} in ${titleOfCluster(cluster)}: ${count(of(counts[at]))} rows, ${percent(share)}`,
      );
    });
    return make(
      "tr",
      {},
      make("th", { scope: "row" }, name),
      cells,
      make("td", {}, percent(of(overall) / total(overall))),
    );
  };
  const lines = shown.map((own) =>
    line(column.classes[own], column.classes[own], (rows) => rows[own]),
  );
  const rest = `${column.classes.length - shown.length} other values, together`;
  const ofRest = (rows) => Math.max(total(rows) - total(shown.map((own) => rows[own])), 0);
  if (shown.length < column.classes.length) lines.push(line(make("em", {}, rest), rest, ofRest));
  const title = make(
    "tr",
    {},
    make("th", { class: "group", colspan: filled().length + 2 }, column.name),
  );
  return make("tbody", {}, title, lines);
}

function drawCarried() {
  const inOrder = categories.toSorted(
    (a, b) => (b.name === report.label) - (a.name === report.label),
  );
  const shown = someCarried.of([...inOrder, ...carried]);
  const means = shown
    .filter((own) => !own.classes)
    .map(profileOf)
    .map(meansLine);
  const title =
    means.length > 0 &&
    make("tr", {}, make("th", { class: "group", colspan: filled().length + 2 }, "Means"));
  byId("carried-figure").hidden = !shown.length;
  byId("carried").replaceChildren(
    header(),
    ...shown.filter((own) => own.classes).map(sharesLines),
    make("tbody", {}, title, means),
  );
  someClasses.of(new Array(Math.max(0, ...categories.map(({ classes }) => classes.length))));
}

const someFeatures = new Excerpt("more-features", "features", 50, drawFeatures);
const someCarried = new Excerpt("more-carried", "columns", 20, drawCarried);
const someClasses = new Excerpt("more-carried-classes", "values", MOST_CLASSES, drawCarried);
const ends = { low: -REACH, high: REACH, least: -Infinity, most: Infinity };
byId("heat-key").append(
  colourBar(blueToRed, ends, (value) => (value > 0 ? `+${value}` : String(value))),
);
addView("profiles", ["names"], () => {
  byId("profiles").classList.toggle("crowded", cut.count > MOST_WRITTEN);
  drawFeatures();
  drawCarried();
});
