// The cut of the map that is shown, its clusters' names, and saving both for the command line.

import { byId, download, make } from "dom.js";
import { pickUnits } from "selection.js";
import { hits, report, units, weights } from "table.js";
import { unpackWhole } from "unpacking.js";
import { changed } from "views.js";
import { counted } from "words.js";

const SAME = 0.75; // As in maps/clusters.py, a name stays with a cluster that overlaps this much.

const cuts = await Promise.all(
  report.cuts.map(async (own) => ({
    ...own,
    count: own.names.length,
    units: await unpackWhole(own.units),
  })),
);
let hasUnsavedNames = false;

export let cut = cuts.find(({ count }) => count === report.own_cut);

export const clusterOf = (row) => (units[row] < 0 ? -1 : cut.units[units[row]]);

export const nameOf = (cluster) => (cluster < 0 ? "" : cut.names[cluster] || String(cluster));

export const titleOfCluster = (cluster) => cut.names[cluster] || `cluster ${cluster}`;

// Each cluster's `rows`, and the `size` that they stand for.
export function members() {
  if (!cut.members) {
    const lists = cut.names.map(() => []);
    for (let row = 0; row < units.length; row++) lists[clusterOf(row)]?.push(row);
    cut.members = lists.map((rows) => ({
      rows: Int32Array.from(rows),
      size: rows.reduce((sum, row) => sum + weights[row], 0),
    }));
  }
  return cut.members;
}

export function pickCluster(cluster, shift) {
  const own = [...cut.units.keys()].filter((unit) => cut.units[unit] === cluster);
  const label = cut.names[cluster] || `cluster ${cluster} of ${cut.count}`;
  pickUnits(own, { shift, label });
}

function passNames(from, to) {
  from.names.forEach((name, old) => {
    if (!name || to.names.includes(name)) return;
    const shared = new Float64Array(to.count);
    const sizes = new Float64Array(to.count);
    hits.forEach((rows, unit) => {
      sizes[to.units[unit]] += rows;
      if (from.units[unit] === old) shared[to.units[unit]] += rows;
    });
    const size = shared.reduce((a, b) => a + b);
    const heir = shared.findIndex(
      (both, own) => both > 0 && both >= SAME * (size + sizes[own] - both),
    );
    if (heir >= 0 && !to.isNamed?.has(heir)) to.names[heir] = name;
  });
}

function showCut() {
  for (const section of document.querySelectorAll("[data-cut]")) {
    section.hidden = Number(section.dataset.cut) !== cut.count;
    if (section.hidden) continue;
    for (const field of section.querySelectorAll("[data-name]"))
      field.value = cut.names[field.dataset.name];
  }
}

function rename(field) {
  const cluster = Number(field.dataset.name);
  const name = field.value.trim();
  const isTaken = name && cut.names.some((other, own) => other === name && own !== cluster);
  field.setCustomValidity(isTaken ? "Another cluster has this name." : "");
  if (!field.reportValidity()) return;
  cut.names[cluster] = name;
  (cut.isNamed ??= new Set()).add(cluster);
  hasUnsavedNames = true;
  changed("names");
}

function save() {
  const fields = document.querySelectorAll(`[data-cut="${cut.count}"] [data-name]`);
  if (![...fields].every((field) => field.reportValidity())) return;
  const saved = { ...report.cluster_file, names: cut.names, units: [...cut.units] };
  download("clusters.json", new Blob([JSON.stringify(saved)], { type: "application/json" }));
  hasUnsavedNames = false;
  byId("apply-clusters").hidden = false;
}

byId("cut").append(
  ...cuts.map(({ count, support }, at) => {
    const text =
      counted(count, "cluster") +
      (support >= 0.05 ? ` (${Math.round(100 * support)}% support)` : "");
    return make("option", { value: at, selected: count === cut.count ? "" : undefined }, text);
  }),
);
byId("cut").onchange = ({ target }) => {
  passNames(cut, cuts[target.value]);
  cut = cuts[target.value];
  showCut();
  changed("cut", "names");
};
for (const field of document.querySelectorAll("[data-name]")) field.onchange = () => rename(field);
for (const chip of document.querySelectorAll("[data-cluster]")) {
  chip.onclick = ({ shiftKey }) => pickCluster(Number(chip.dataset.cluster), shiftKey);
}
byId("save-clusters").onclick = save;
addEventListener("beforeunload", (event) => hasUnsavedNames && event.preventDefault());
showCut();
