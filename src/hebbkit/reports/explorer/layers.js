// What a map can be coloured by. A layer gives each unit's colour, a key, and words for a unit.

import { cut, nameOf } from "clusters.js";
import {
  blues,
  browns,
  classColours,
  classKeys,
  colourBar,
  EMPTY,
  fromCss,
  key,
  limits,
  viridis,
} from "colours.js";
import { allUnits, xs, ys } from "grid.js";
import { carried, features, ranked, total } from "measures.js";
import { categories, hits, report, units, weights } from "table.js";
import { unpackNumbers } from "unpacking.js";
import { count, number, percent } from "words.js";

const levels = await unpackNumbers(report.planes.levels);
const uMatrix = await unpackNumbers(report.cells.u_matrix);

// The features that have a plane, and their prototypes' values on the learned scale.
export const planeFeatures = features.slice(0, report.planes.low.length);

export function plane(at) {
  const own = levels.subarray(at * hits.length, (at + 1) * hits.length);
  return own.map((level) => report.planes.low[at] + level * report.planes.step[at]);
}

function shaded(values, colourAt, write, describe) {
  const ends = limits(values);
  return {
    colours: allUnits.map((unit) => colourAt((values[unit] - ends.low) / (ends.high - ends.low))),
    keys: [colourBar(colourAt, ends, write)],
    describe,
  };
}

function unitMeans({ values }) {
  const sums = new Float64Array(hits.length);
  const known = new Float64Array(hits.length);
  for (let row = 0; row < units.length; row++) {
    if (units[row] < 0 || Number.isNaN(values[row])) continue;
    sums[units[row]] += weights[row] * values[row];
    known[units[row]] += weights[row];
  }
  return sums.map((sum, unit) => sum / known[unit]);
}

export const clusterLayer = {
  title: "Clusters",
  caption: "Each cell is a unit, which holds rows that are alike. Pale cells hold none.",
  draw() {
    const colours = cut.colours.map(fromCss);
    return {
      colours: allUnits.map((unit) => colours[cut.units[unit]]),
      keys: [],
      fadesEmpty: true,
    };
  },
};

export const uMatrixLayer = {
  title: "U-matrix",
  caption:
    "The distance to neighbouring units. Light valleys are dense, and dark ridges part them.",
  draw: () =>
    shaded(uMatrix, browns, number, (unit) => `Distance to neighbours: ${number(uMatrix[unit])}`),
};

export const hitsLayer = {
  title: "Hits",
  caption: "How many rows each unit holds.",
  draw: () => shaded(hits, blues, count),
};

export const planeLayers = planeFeatures.map((feature, at) => ({
  title: feature.name,
  feature,
  caption: `Each unit's prototype${feature.isBent ? ", coloured on the log-like scale that was learned" : ""}.`,
  draw() {
    const values = plane(at);
    const write = (learned) => feature.write(feature.toOwn(learned));
    let means;
    return shaded(values, viridis, write, (unit) => {
      const mean = (means ??= unitMeans(feature))[unit];
      const ofRows =
        report.has_rows && !Number.isNaN(mean) ? `; mean of its rows ${feature.write(mean)}` : "";
      return `${feature.name}: prototype ${write(values[unit])}${ofRows}`;
    });
  },
}));

const meanLayers = carried.map((measure) => ({
  title: measure.name,
  feature: measure,
  caption: "The mean of each unit's rows. The map did not learn from it.",
  draw() {
    const means = unitMeans(measure);
    const write = (value) => measure.write(value);
    return shaded(means, viridis, write, (unit) => `${measure.name}: mean ${write(means[unit])}`);
  },
}));

// A pie in each cell, whose area grows with the unit's rows.
function pies(column) {
  const { common, colours } = classColours(column);
  const slots = column.classes.map(() => common.length);
  common.forEach((own, slot) => (slots[own] = slot));
  const counts = allUnits.map(() => new Float32Array(common.length + 1));
  column.classOf.forEach((own, row) => {
    if (own >= 0 && units[row] >= 0) counts[units[row]][slots[own]] += weights[row];
  });
  const usual = total(hits) / hits.filter(Boolean).length;
  const wedges = { unit: [], x: [], y: [], radius: [], start: [], end: [], colour: [] };
  counts.forEach((own, unit) => {
    const size = total(own);
    let start = 0;
    own.forEach((rows, slot) => {
      const end = start + (2 * Math.PI * rows) / size;
      if (rows > 0.01 * size) {
        const radius = 0.25 + 0.25 * Math.sqrt(Math.min(size / usual, 1));
        const colour = colours[common[slot]] ?? "#d0d4da";
        const wedge = { unit, x: xs[unit], y: ys[unit], radius, start, end: end - 1e-4, colour };
        for (const name in wedge) wedges[name].push(wedge[name]);
      }
      start = end;
    });
  });
  const describe = (unit) => {
    const own = counts[unit];
    const shares = ranked(own)
      .filter((slot) => own[slot])
      .slice(0, 3);
    const words = shares.map(
      (slot) =>
        `${column.classes[common[slot]] ?? "rarer values"} ${percent(own[slot] / total(own))}`,
    );
    return words.length ? `${column.name}: ${words.join(", ")}` : "";
  };
  return { colours: allUnits.map(() => EMPTY), wedges, keys: classKeys(column), describe };
}

const mixLayers = categories.map((column) => ({
  title: column.name,
  caption: "The mix of each unit's rows.",
  draw: () => pies(column),
}));

export const layerGroups = {
  "The map": [clusterLayer, uMatrixLayer, hitsLayer],
  Categories: mixLayers,
  "Carried along": meanLayers,
  "Learned from": planeLayers,
};

export const clusterKeys = () => cut.colours.map((colour, cluster) => key(colour, nameOf(cluster)));
