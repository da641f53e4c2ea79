// Colours, as [red, green, blue], and the keys that explain them. All suit colour-blind eyes.

import { make, swatch } from "dom.js";
import { classCounts, ranked } from "measures.js";
import { allRows, report } from "table.js";

export const WHITE = [255, 255, 255];
export const EMPTY = [236, 239, 243];
export const INK = "#1c2430";

export const css = (colour) =>
  `#${(0x1000000 + (colour[0] << 16) + (colour[1] << 8) + colour[2]).toString(16).slice(1)}`;
export const fromCss = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
export const mixed = (a, b, share) =>
  a.map((part, at) => Math.round(part + share * (b[at] - part)));
export const isDark = ([red, green, blue]) => 0.3 * red + 0.59 * green + 0.11 * blue < 120;

// A function from a share of the way, from 0 to 1, to a colour of one of Bokeh's palettes.
function ramp(palette) {
  const stops = palette.map((rgba) => [24, 16, 8].map((shift) => (rgba >>> shift) & 255));
  return (share) => {
    if (Number.isNaN(share)) return EMPTY;
    const place = Math.max(0, Math.min(1, share)) * (stops.length - 1);
    const below = Math.min(Math.floor(place), stops.length - 2);
    return mixed(stops[below], stops[below + 1], place - below);
  };
}

const { Viridis256, Blues9, YlOrBr9, RdBu9 } = Bokeh.Palettes;
export const viridis = ramp(Viridis256);
export const blues = ramp(Blues9.toReversed());
export const browns = ramp(YlOrBr9.toReversed());
export const blueToRed = ramp(RdBu9);

// The ends of a colour scale. They leave out the furthest 1% on a side where those would pale the rest.
export function limits(values) {
  const sorted = Float64Array.from(values).filter(Number.isFinite).sort();
  const [least, most] = [sorted[0] ?? 0, sorted.at(-1) ?? 1];
  const skipped = Math.ceil(0.01 * sorted.length);
  const [low, high] = [sorted[skipped], sorted.at(-1 - skipped)];
  if (!(high > low)) return { low: least, high: most > least ? most : least + 1, least, most };
  const reach = 0.25 * (high - low);
  return {
    low: low - least > reach ? low : least,
    high: most - high > reach ? high : most,
    least,
    most,
  };
}

// A colour bar, whose labels come from `write(value)`.
export function colourBar(colourAt, { low, high, least = low, most = high }, write) {
  const stops = Array.from({ length: 17 }, (_, at) => css(colourAt(at / 16)));
  const labels = [0, 0.25, 0.5, 0.75, 1].map((share) => write(low + share * (high - low)));
  if (least < low) labels[0] = `≤ ${labels[0]}`;
  if (most > high) labels[4] = `≥ ${labels[4]}`;
  return make(
    "div",
    { class: "colour-bar", style: `--stops: ${stops}` },
    labels.map((label, at) => make("span", {}, label === labels[at - 1] ? "" : label)),
  );
}

export const key = (colour, text) => make("span", { class: "key" }, swatch(colour), text);

// The commonest classes of a column each get a colour, and the `others` share a grey.
export function classColours(column) {
  if (!column.colours) {
    const common = ranked(classCounts(column, allRows)).slice(0, report.categories.length);
    common.sort((a, b) => a - b);
    const colours = column.classes.map(() => "#d0d4da");
    common.forEach((own, at) => (colours[own] = report.categories[at]));
    column.colours = { common, colours, others: column.classes.length - common.length };
  }
  return column.colours;
}

export function classKeys(column) {
  const { common, colours, others } = classColours(column);
  const rest =
    others > 0 &&
    key("#d0d4da", make("em", {}, `${others} rarer value${others > 1 ? "s" : ""}, together`));
  return [...common.map((own) => key(colours[own], column.classes[own])), rest].filter(Boolean);
}
