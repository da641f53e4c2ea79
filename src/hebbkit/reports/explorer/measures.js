// Quantities in the user's units and on the scale that the map learned, and their summaries.

import { allRows, columns, report, weights } from "table.js";
import { number } from "words.js";

const TRANSFORMS = {
  log: [Math.log, Math.exp],
  log1p: [Math.log1p, Math.expm1],
  arcsinh: [Math.asinh, Math.sinh],
};
const same = (value) => value;

const MOST_BINNED = 20_000; // More rows would not change a small histogram.

function sums(values, scaled, weights, rows) {
  const found = new Float64Array(3);
  for (let at = 0; at < rows.length; at++) {
    const row = rows[at];
    const value = values[row];
    if (value !== value) continue;
    found[0] += weights[row];
    found[1] += weights[row] * value;
    found[2] += weights[row] * scaled[row];
  }
  return found;
}

// A feature of the map, or a carried column of numbers. Its scaling is that of tables/scaling.py.
class Measure {
  #scaled;
  #overall;

  constructor({ name, column, level, transform, cofactor, centre, scale, ...about }, tails) {
    const [bend, unbend] = TRANSFORMS[transform] ?? [same, same];
    Object.assign(this, { name, column, level, ...about });
    this.isBent = Boolean(transform);
    this.bend = (value) => bend(value / (cofactor ?? 1));
    this.unbend = (value) => unbend(value) * (cofactor ?? 1);
    this.centre = centre ?? 0;
    this.scale = scale ?? 1;
    this.tails = tails ?? [Infinity, 1];
    this.values =
      column.values ??
      Float64Array.from(column.classOf, (own) => (own < 0 ? NaN : +(own === level)));
  }

  toLearned(value) {
    const z = ((this.isBent ? this.bend(value) : value) - this.centre) / this.scale;
    const excess = (Math.abs(z) - this.tails[0]) / this.tails[1];
    return excess > 0
      ? Math.sign(z) * (this.tails[0] + this.tails[1] * Math.asinh(Math.asinh(excess)))
      : z;
  }

  toOwn(learned) {
    const excess = (Math.abs(learned) - this.tails[0]) / this.tails[1];
    const z =
      excess > 0
        ? Math.sign(learned) * (this.tails[0] + this.tails[1] * Math.sinh(Math.sinh(excess)))
        : learned;
    return this.unbend(z * this.scale + this.centre);
  }

  // Every row's value on the learned scale.
  get scaled() {
    if (!this.#scaled) {
      this.#scaled = new Float64Array(this.values.length);
      for (let row = 0; row < this.values.length; row++)
        this.#scaled[row] = this.toLearned(this.values[row]);
    }
    return this.#scaled;
  }

  get overall() {
    return (this.#overall ??= this.summary(allRows));
  }

  // How many of some rows have a value, and their mean in each scale.
  summary(rows) {
    const [known, sum, scaledSum] = sums(this.values, this.scaled, weights, rows);
    return { known, mean: sum / known, scaledMean: scaledSum / known };
  }

  // How many deviations one summary lies above another.
  deviations(summary, other = this.overall) {
    return (summary.scaledMean - other.scaledMean) / this.spread;
  }

  typical(summary) {
    return this.toOwn(summary.scaledMean);
  }

  // The shares of some rows in equal bins, from 4 deviations below the mean to 4 above.
  histogram(rows, bins) {
    const { scaled, spread } = this;
    const middle = this.overall.scaledMean;
    const shares = new Float64Array(bins);
    const stride = rows.length > MOST_BINNED ? rows.length / MOST_BINNED + 0.382 : 1;
    for (let at = 0; at < rows.length; at += stride) {
      const row = rows[Math.floor(at)];
      const place = Math.floor(bins * (0.5 + (scaled[row] - middle) / spread / 8));
      if (!Number.isNaN(place)) shares[Math.max(0, Math.min(place, bins - 1))] += weights[row];
    }
    const known = total(shares);
    return shares.map((weight) => weight / (known || 1));
  }

  write(value) {
    const middle = this.overall.scaledMean;
    return number(
      value,
      Math.abs(this.toOwn(middle + this.spread) - this.toOwn(middle)) || Infinity,
    );
  }
}

function carriedMeasure(column) {
  const measure = new Measure({ name: column.name, column, level: null, spread: 1 });
  const { mean, known } = measure.overall;
  const squares = column.values.reduce(
    (sum, value, row) => sum + (weights[row] * (value - mean) ** 2 || 0),
    0,
  );
  measure.spread = Math.sqrt(squares / known) || 1;
  return measure;
}

export const features = report.features.map(
  (feature) => new Measure({ ...feature, column: columns[feature.column] }, report.tails),
);

// The features that are numbers, as opposed to the categories of an encoded column.
export const learned = features.filter((feature) => feature.level === null);

export const carried = columns
  .filter(({ values, role }) => values && !["learned", "constant", "empty"].includes(role))
  .map(carriedMeasure);

export const quantities = [...learned, ...carried];

const byColumn = new Map(quantities.map((measure) => [measure.column, measure]));

export const measureOf = (column) => byColumn.get(column);

// How many of some rows are in each class of a column.
export function classCounts({ classes, classOf }, rows) {
  const counts = new Float64Array(classes.length);
  for (let at = 0; at < rows.length; at++) {
    if (classOf[rows[at]] >= 0) counts[classOf[rows[at]]] += weights[rows[at]];
  }
  return counts;
}

export const total = (values) => values.reduce((sum, value) => sum + value, 0);

// The places of some items, from that with the largest merit. Those with none come last.
export const ranked = (merits) =>
  [...merits.keys()].sort((a, b) => (merits[b] || 0) - (merits[a] || 0) || a - b);
