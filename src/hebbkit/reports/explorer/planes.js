// Small pictures of layers. Hundreds of plots would stall the page, so these are plain canvases,
// which are painted when they scroll into view. Pressing one colours the map by it.

import { cut } from "clusters.js";
import { button, byId, make } from "dom.js";
import { extent, unitAt } from "grid.js";
import { hitsLayer, planeLayers, uMatrixLayer } from "layers.js";
import { colourBy } from "map.js";
import { showTooltip } from "plots.js";
import { folded } from "search.js";
import { named, report } from "table.js";
import { addView } from "views.js";

const LONGEST = 300;
const [left, right, top, bottom] = extent;
const size = Math.max(right - left, bottom - top) / LONGEST;
const [width, height] = [right - left, bottom - top].map((side) =>
  Math.max(Math.round(side / size), 1),
);
const unpainted = new Map();
let raster;

function paint(layer, canvas, key) {
  raster ??= Int32Array.from({ length: width * height }, (_, pixel) =>
    unitAt(left + ((pixel % width) + 0.5) * size, top + (Math.floor(pixel / width) + 0.5) * size),
  );
  const { colours, keys, describe } = layer.draw();
  const image = new ImageData(width, height);
  raster.forEach((unit, pixel) => {
    if (unit < 0) return;
    const isBorder = (other) => other >= 0 && cut.units[other] !== cut.units[unit];
    const isEdge =
      (pixel % width > 0 && isBorder(raster[pixel - 1])) || isBorder(raster[pixel - width]);
    const colour = isEdge ? (layer.feature ? [255, 255, 255] : [28, 36, 48]) : colours[unit];
    for (let hue = 0; hue < 3; hue++) image.data[4 * pixel + hue] = colour[hue];
    image.data[4 * pixel + 3] = 255;
  });
  canvas.getContext("2d").putImageData(image, 0, 0);
  key.replaceChildren(...keys);
  canvas.onpointermove = (event) => {
    const scale = (width * size) / canvas.clientWidth;
    const unit = unitAt(left + event.offsetX * scale, top + event.offsetY * scale);
    showTooltip(unit < 0 ? [] : [`Unit ${unit}`, describe?.(unit)], event);
  };
  canvas.onpointerleave = () => showTooltip([]);
}

function paintNow(tile) {
  watcher.unobserve(tile);
  unpainted.get(tile)?.();
  unpainted.delete(tile);
}

const watcher = new IntersectionObserver((entries) =>
  entries.forEach(({ isIntersecting, target }) => isIntersecting && paintNow(target)),
);

// Paints every tile inside an element, as saving a picture of it needs.
export const paintTiles = (figure) =>
  [...unpainted.keys()].filter((tile) => figure.contains(tile)).forEach(paintNow);

function tiles(holder, layers) {
  for (const old of holder.children) {
    watcher.unobserve(old);
    unpainted.delete(old);
  }
  const made = layers.map((layer) => {
    const [canvas, key] = [
      make("canvas", { width, height, style: `max-width: ${width * 1.3}px` }),
      make("div"),
    ];
    const tile = button([make("b", {}, named(layer.title)), canvas, key], () => colourBy(layer), {
      class: "tile",
    });
    unpainted.set(tile, () => paint(layer, canvas, key));
    watcher.observe(tile);
    return tile;
  });
  holder.replaceChildren(...made);
}

function drawPlanes() {
  const phrase = folded(byId("plane-name").value.trim());
  const order =
    byId("plane-order").value === "likeness" ? report.planes.by_likeness : [...planeLayers.keys()];
  tiles(
    byId("plane-tiles"),
    order.map((at) => planeLayers[at]).filter(({ title }) => folded(title).includes(phrase)),
  );
}

byId("plane-name").oninput = byId("plane-order").onchange = drawPlanes;
addView("planes", ["cut"], drawPlanes);
addView("measures", ["cut"], () => tiles(byId("measure-tiles"), [uMatrixLayer, hitsLayer]));
