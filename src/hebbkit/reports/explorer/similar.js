// The rows that are most like one row, by the map's own distance. See maps/space.py.

import { features } from "measures.js";
import { report, units } from "table.js";

// For each row, the weighted sum of `term(own value, its value)` over the features that both have.
function sums(row, term) {
  const found = new Float64Array(units.length);
  for (const { scaled, weight } of features) {
    const own = scaled[row];
    if (Number.isNaN(own)) continue;
    for (let other = 0; other < found.length; other++) {
      if (!Number.isNaN(scaled[other])) found[other] += weight * term(own, scaled[other]);
    }
  }
  return found;
}

// Features that the other row lacks count as the usual ones would, so that gaps make no row near.
function lengths(row, power) {
  const found = new Float64Array(units.length);
  for (const { scaled, weight, spread, overall } of features) {
    const own = scaled[row];
    if (Number.isNaN(own)) continue;
    const unknown = Math.hypot(own - overall.scaledMean, spread);
    for (let other = 0; other < found.length; other++) {
      const gap = Number.isNaN(scaled[other]) ? unknown : Math.abs(scaled[other] - own);
      found[other] += weight * (power === 2 ? gap * gap : gap);
    }
  }
  return power === 2 ? found.map(Math.sqrt) : found;
}

function angles(row, isCentred) {
  const [both, own, other] = [(a, b) => a * b, (a) => a * a, (_, b) => b * b].map((term) =>
    sums(row, term),
  );
  if (isCentred) {
    const [weight, ownSum, otherSum] = [() => 1, (a) => a, (_, b) => b].map((term) =>
      sums(row, term),
    );
    for (let at = 0; at < both.length; at++) {
      both[at] -= (ownSum[at] * otherSum[at]) / weight[at];
      own[at] -= ownSum[at] ** 2 / weight[at];
      other[at] -= otherSum[at] ** 2 / weight[at];
    }
  }
  return both.map((product, at) => Math.max(1 - product / Math.sqrt(own[at] * other[at]), 0));
}

const DISTANCES = {
  euclidean: (row) => lengths(row, 2),
  manhattan: (row) => lengths(row, 1),
  cosine: (row) => angles(row, false),
  correlation: (row) => angles(row, true),
};

export function mostLike(row, most) {
  const nearest = [];
  if (units[row] < 0) return nearest;
  DISTANCES[report.metric](row).forEach((distance, other) => {
    if (
      other === row ||
      units[other] < 0 ||
      !(distance < (nearest[most - 1]?.distance ?? Infinity))
    )
      return;
    nearest.splice(nearest.findLastIndex((near) => near.distance <= distance) + 1, 0, {
      row: other,
      distance,
    });
    nearest.length = Math.min(nearest.length, most);
  });
  return nearest;
}
