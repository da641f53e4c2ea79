// How a column's values are laid along an axis: evenly, on a log-like scale, or in bands by class.

import { measureOf } from "measures.js";
import { inFull, shortened } from "words.js";

function evenTicks(low, high, most) {
  const rough = (high - low) / most;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((multiple) => multiple * power >= rough);
  const first = Math.ceil(low / step);
  return Array.from(
    { length: Math.min(Math.floor(high / step) - first + 1, 50) || 0 },
    (_, at) => (first + at) * step,
  );
}

// Zero and powers of ten, and then twos and fives, wherever there is room.
function bentTicks({ bend, unbend }, low, high, most) {
  const powers = Array.from({ length: 61 }, (_, at) => Number(`1e${30 - at}`));
  const rounds = [1, 5, 2].flatMap((multiple) =>
    powers.flatMap((power) => [multiple * power, -multiple * power]),
  );
  const ticks = [];
  for (const value of [0, ...rounds]) {
    const isFree = ticks.every(
      (other) => Math.abs(bend(other) - bend(value)) > (high - low) / most / 1.5,
    );
    if (bend(value) >= low && bend(value) <= high && isFree) ticks.push(value);
  }
  return ticks.length > 2 ? ticks : evenTicks(unbend(low), unbend(high), most);
}

// The ends of an axis, which leave out a few values if they would squeeze the rest into a corner.
function reach(places) {
  const sorted = places.filter(Number.isFinite).sort();
  const skipped = Math.ceil(0.002 * sorted.length);
  const [least, most] = [sorted[0] ?? 0, sorted.at(-1) ?? 1];
  const [inner, outer] = [sorted[skipped], sorted.at(-1 - skipped)];
  const isWild = (gap) => outer > inner && gap > 3 * (outer - inner);
  const [low, high] = [isWild(inner - least) ? inner : least, isWild(most - outer) ? outer : most];
  const margin = 0.04 * (high - low) || 0.5;
  return [low - margin, high + margin];
}

// Each row's place, the axis's ends, and its ticks between any two places, as [place, label].
export function axisOf(column, isBent, salt) {
  if (column.classes) {
    const jitter = (row) => ((row * salt) % 1) * 0.7 - 0.35;
    const ticks = (low, high, most) => {
      const step = Math.ceil((high - low) / most / 2.5);
      return column.classes
        .map((name, own) => [own, shortened(name, 16)])
        .filter(([own]) => own % step === 0);
    };
    const places = Float64Array.from(column.classOf, (own, row) =>
      own < 0 ? NaN : own + jitter(row),
    );
    return { places, ends: [-0.6, column.classes.length - 0.4], ticks };
  }
  const measure = measureOf(column);
  const bend = isBent && measure?.isBent ? measure.bend : null;
  const places = bend ? Float64Array.from(column.values, bend) : Float64Array.from(column.values);
  const ticks = (low, high, most) =>
    (bend ? bentTicks(measure, low, high, most) : evenTicks(low, high, most)).map((value) => [
      bend?.(value) ?? value,
      inFull(value),
    ]);
  return { places, ends: reach(places), ticks };
}
