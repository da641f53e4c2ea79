// The rows as points on any two columns. They are painted into one image, so any number is quick.

import { axisOf } from "axes.js";
import { clusterOf, cut, members, nameOf, titleOfCluster } from "clusters.js";
import { fromCss } from "colours.js";
import { byId, make } from "dom.js";
import { clusterKeys } from "layers.js";
import { learned, measureOf, ranked } from "measures.js";
import { LABEL, Plot } from "plots.js";
import { profileOf } from "profiles.js";
import { opened, openRow } from "row.js";
import { pickRows, selection } from "selection.js";
import { allRows, briefName, columns, report, rowsWhere, titleOf } from "table.js";
import { addView } from "views.js";
import { asLabel, counted, shortened } from "words.js";

const EAST = /^(x|lon|long|lng|longitude|east|easting|x[\W_]?coo\w*)$/i;
const NORTH = /^(y|lat|latitude|north|northing|y[\W_]?coo\w*)$/i;
const UNSELECTED = [214, 219, 226];
const REACH = 7; // A point is under the pointer from this many pixels away.

const choices = columns.filter(
  ({ values, classes, role }) => (values || classes?.length) && role !== "empty",
);
const menus = [byId("points-x"), byId("points-y")];
const holder = byId("points-plot");
let plot, image, names, star, axes;

const chosen = () => menus.map((menu) => choices[menu.value]);
const ranges = () => [plot.figure.x_range, plot.figure.y_range];
const sides = () => [plot.figure.frame_width, plot.figure.frame_height];

// Coordinates if there are any, and else the two features that differ most between the clusters.
function firstChoices() {
  const coordinates = [EAST, NORTH].map((pattern) =>
    choices.find(({ name, values }) => values && pattern.test(name)),
  );
  byId("points-square").checked = coordinates.every(Boolean);
  if (byId("points-square").checked) return coordinates;
  const best = ranked(learned.map((measure) => profileOf(measure).between)).map(
    (at) => learned[at].column,
  );
  return [
    best[0] ?? choices[0],
    best[1] ?? choices.find((column) => column !== best[0]) ?? choices[0],
  ];
}

// The pixels of a round dot, as [right, up, opacity].
function dot(radius, opacity) {
  const pixels = [];
  const edge = Math.ceil(radius);
  for (let up = -edge; up <= edge; up++) {
    for (let right = -edge; right <= edge; right++) {
      const cover = Math.min(radius + 0.5 - Math.hypot(right, up), 1);
      if (cover > 0.1) pixels.push(right, up, cover * opacity);
    }
  }
  return pixels;
}

function paint() {
  const density = Math.min(devicePixelRatio, 2);
  const [width, height] = sides().map((side) => Math.round(side * density));
  const [[left, across], [bottom, upward]] = ranges().map(({ start, end }) => [start, end - start]);
  const [xs, ys] = axes.map(({ places }) => places);
  const pixels = new Uint8ClampedArray(4 * width * height).fill(255);
  const colours = cut.colours.map(fromCss);
  let outside = 0;
  const stamp = (rows, colourOf) => {
    const radius = Math.max(
      0.8,
      Math.min(4, 16 / Math.max(rows.length, allRows.length / 30) ** 0.25),
    );
    const shape = dot(radius * density, rows.length > 5000 ? 0.6 : 0.9);
    // A prime stride mixes the rows, so that the last group in a sorted table hides no other.
    const stride = rows.length % 7919 ? 7919 : 7907;
    for (let at = 0; at < rows.length; at++) {
      const row = rows[(at * stride) % rows.length];
      const x = Math.floor(((xs[row] - left) / across) * width);
      const y = Math.floor(((ys[row] - bottom) / upward) * height);
      if (!(x >= 0 && x < width && y >= 0 && y < height)) {
        outside++;
        continue;
      }
      const colour = colourOf(row);
      for (let part = 0; part < shape.length; part += 3) {
        if (x + shape[part] < 0 || x + shape[part] >= width) continue;
        const pixel = 4 * ((y + shape[part + 1]) * width + x + shape[part]);
        if (pixel < 0 || pixel >= pixels.length) continue;
        for (let hue = 0; hue < 3; hue++)
          pixels[pixel + hue] += (colour[hue] - pixels[pixel + hue]) * shape[part + 2];
      }
    }
  };
  stamp(
    rowsWhere((row) => !selection.mask[row]),
    () => UNSELECTED,
  );
  stamp(selection.rows, (row) => colours[clusterOf(row)] ?? UNSELECTED);
  const { Uint32NDArray } = Bokeh.require("core/util/ndarray");
  image.data = {
    image: [new Uint32NDArray(pixels.buffer, [height, width])],
    x: [left],
    y: [bottom],
    dw: [across],
    dh: [upward],
  };
  const isMarked = opened >= 0 && Number.isFinite(xs[opened] + ys[opened]);
  star.data = { x: isMarked ? [xs[opened]] : [], y: isMarked ? [ys[opened]] : [] };
  byId("points-outside").textContent = outside
    ? `Not in view, or missing a value: ${counted(outside, "row")}.`
    : "";
}

function label() {
  [plot.figure.xaxes[0], plot.figure.yaxes[0]].forEach((axis, side) => {
    const { start, end } = ranges()[side];
    const ticks = axes[side].ticks(start, end, sides()[side] / (side ? 50 : 90));
    const plain = (text) => text.replace(/[$\\]/g, "$&\u200b"); // Bokeh would read $$ as mathematics.
    axis.setv({
      ticker: new Bokeh.FixedTicker({ ticks: ticks.map(([place]) => place) }),
      major_label_overrides: new Map(ticks.map(([place, text]) => [place, plain(text)])),
      major_label_orientation: !side && chosen()[0].classes?.length > 6 ? 0.6 : "horizontal",
      axis_label: plain(shortened(chosen()[side].name, Math.floor(sides()[side] / 7))),
      axis_label_text_font_style: "normal",
    });
  });
}

// Each cluster's name at the median of its points, since colours alone cannot tell many apart.
function name() {
  const median = (values) =>
    values
      .filter(Number.isFinite)
      .sort()
      .find((_, at, all) => 2 * at + 1 >= all.length) ?? NaN;
  const some = members().map(({ rows }) =>
    rows.filter((_, at) => at % Math.ceil(rows.length / 500) === 0),
  );
  const [x, y] = axes.map(({ places }) =>
    some.map((rows) => median(Float64Array.from(rows, (row) => places[row]))),
  );
  names.data = {
    x,
    y,
    text: some.map((_, cluster) => (cut.count > 1 ? asLabel(nameOf(cluster)) : "")),
  };
  byId("points-key").replaceChildren(...clusterKeys());
}

function nearest(x, y) {
  const [xScale, yScale] = ranges().map(({ start, end }, side) => sides()[side] / (end - start));
  const [xs, ys] = axes.map(({ places }) => places);
  let [best, least] = [-1, REACH ** 2];
  for (let row = 0; row < xs.length; row++) {
    const square =
      ((xs[row] - x) * xScale) ** 2 +
      ((ys[row] - y) * yScale) ** 2 +
      (selection.mask[row] ? 0 : 20);
    if (square < least) [best, least] = [row, square];
  }
  return best;
}

function describe(row) {
  if (row < 0) return [];
  const cluster = clusterOf(row) >= 0 && `In ${titleOfCluster(clusterOf(row))}`;
  return [
    shortened(titleOf(row), 120),
    cluster,
    ...chosen().map((column) => `${column.name}: ${column.brief(row)}`),
  ];
}

function layOut() {
  const size = [
    Math.max(holder.clientWidth - 130, 200),
    Math.max(Math.min(innerHeight - 360, 640), 280),
  ];
  const bent = byId("points-bent");
  bent.disabled = !chosen().some((column) => measureOf(column)?.isBent);
  axes = chosen().map((column, side) =>
    axisOf(column, bent.checked && !byId("points-square").checked, side ? 0.5698403 : 0.7548777),
  );
  const widest = Math.max(...axes.map(({ ends: [low, high] }, side) => (high - low) / size[side]));
  plot.figure.setv({ frame_width: size[0], frame_height: size[1] });
  ranges().forEach((range, side) => {
    const [low, high] = axes[side].ends;
    const spare = byId("points-square").checked ? (widest * size[side] - (high - low)) / 2 : 0;
    range.setv({
      start: low - spare,
      end: high + spare,
      reset_start: low - spare,
      reset_end: high + spare,
    });
  });
  name();
  redraw();
}

let isWaiting = false;

function redraw() {
  if (isWaiting) return;
  isWaiting = true;
  requestAnimationFrame(() => {
    isWaiting = false;
    label();
    paint();
  });
}

function start() {
  firstChoices().forEach((column, side) => {
    menus[side].append(
      ...choices.map(({ name }, at) =>
        make("option", { value: at }, shortened(briefName(name), 90)),
      ),
    );
    menus[side].value = choices.indexOf(column);
  });
  plot = new Plot(
    holder,
    { toolbar_location: "right" },
    {
      hover: (x, y) => describe(nearest(x, y)),
      click: (x, y) => nearest(x, y) >= 0 && openRow(nearest(x, y)),
      lasso: (isInside, shift) => {
        const [xs, ys] = axes.map(({ places }) => places);
        pickRows(
          rowsWhere((row) => isInside(xs[row], ys[row])),
          { shift, label: "a loop of points" },
        );
      },
    },
  );
  for (const grid of [...plot.figure.xgrids, ...plot.figure.ygrids]) grid.visible = false;
  image = plot.add("image_rgba", { image: "image", x: "x", y: "y", dw: "dw", dh: "dh" });
  names = plot.add("text", { x: "x", y: "y", text: "text" }, LABEL);
  star = plot.add(
    "scatter",
    { x: "x", y: "y" },
    { marker: "star", size: 17, fill_color: "white", line_color: "black", line_width: 2 },
  );
  for (const range of ranges()) range.change.connect(redraw);
  for (const control of [...menus, byId("points-bent"), byId("points-square")])
    control.onchange = layOut;
  addEventListener("resize", () => holder.clientWidth && layOut());
  layOut();
  plot.show();
}

if (report.has_rows) {
  addView("points", [], start);
  addView("points", ["selection", "cut", "row"], redraw);
  addView("points", ["names"], name);
}
