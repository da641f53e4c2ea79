// Saving any figure as a PNG file. The browser draws a still copy of it, as part of an SVG image.

import { byId, download, make } from "dom.js";
import { paintTiles } from "planes.js";
import { plotViews } from "plots.js";

const LONGEST = 16_000; // Browsers refuse larger canvases.
const NOT_XML = /[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]/g;

function still(canvas, { width, height }, kind = "") {
  return make("img", {
    src: canvas.toDataURL(),
    class: kind,
    style: `width: ${width}px; height: ${height}px`,
  });
}

function stillCopy(figure) {
  paintTiles(figure);
  const copy = figure.cloneNode(true);
  const [originals, copies] = [figure, copy].map((root) => root.querySelectorAll("canvas, .plot"));
  originals.forEach((original, at) => {
    const view = plotViews.get(original);
    const [canvas, box] = view
      ? [view.export("png", true).canvas, view.bbox]
      : [original, original.getBoundingClientRect()];
    copies[at].replaceWith(still(canvas, box, view ? "" : original.className));
  });
  for (const control of copy.querySelectorAll(".controls, [hidden]")) control.remove();
  const classes = `picture ${figure.closest("[role=tabpanel]")?.className ?? ""}`;
  return make("div", { class: classes, style: `width: ${figure.clientWidth}px` }, copy);
}

export async function savePicture(figure) {
  const copy = stillCopy(figure);
  const stage = make("div", { style: "position: fixed; visibility: hidden" }, copy);
  document.body.append(stage);
  const [width, height] = [copy.scrollWidth + 16, copy.scrollHeight];
  stage.remove();
  const content = [byId("style"), copy]
    .map((node) => new XMLSerializer().serializeToString(node))
    .join("");
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}"><foreignObject width="100%" height="100%">${content}</foreignObject></svg>`;
  const image = new Image();
  image.src = `data:image/svg+xml,${encodeURIComponent(svg.replace(NOT_XML, "").toWellFormed())}`;
  await image.decode();
  const scale = Math.min(2, LONGEST / Math.max(width, height));
  const canvas = make("canvas", {
    width: Math.floor(scale * width),
    height: Math.floor(scale * height),
  });
  const pen = canvas.getContext("2d");
  pen.fillStyle = "white";
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.drawImage(image, 0, 0, canvas.width, canvas.height);
  canvas.toBlob((blob) => download(`${figure.dataset.picture}.png`, blob));
}
