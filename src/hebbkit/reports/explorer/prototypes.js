// Prototypes and means as pictures, where a row is an image or a curve.

import { byId, make } from "dom.js";
import { allUnits, nColumns, nRows } from "grid.js";
import { plane, planeFeatures } from "layers.js";
import { total } from "measures.js";
import { report } from "table.js";
import { addView } from "views.js";

const MOST_ALONG = 24;
let facts;

// The prototypes in the user's units, and how they are best drawn.
function known() {
  if (facts) return facts;
  const values = planeFeatures.map((feature, at) =>
    plane(at).map((learned) => feature.toOwn(learned)),
  );
  const [lows, highs] = [Math.min, Math.max].map((pick) =>
    values.map((own) => own.reduce((a, b) => pick(a, b))),
  );
  const means = planeFeatures.map(({ overall }) => overall.mean);
  // Where points differ mostly in level, as in a height field, departures from the mean are drawn.
  const usualRange = total(highs.map((high, at) => high - lows[at])) / means.length;
  const areDepartures = usualRange < 0.4 * (Math.max(...means) - Math.min(...means));
  const reach = Math.max(...means.map((mean, at) => Math.max(highs[at] - mean, mean - lows[at])));
  return (facts = {
    values,
    means,
    areDepartures,
    reach,
    low: Math.min(...lows),
    high: Math.max(...highs),
  });
}

export function prototypePicture(values) {
  const { means, areDepartures, reach, low, high } = known();
  const { width = 96, height = 56, planes } = report.picture;
  const canvas = make("canvas", { width, height, class: report.picture.width && "pixels" });
  const pen = canvas.getContext("2d");
  const share = (at) => (values[at] - low) / (high - low || 1);
  if (!report.picture.width) {
    pen.strokeStyle = "#0a5fb4";
    planes.forEach((at) =>
      pen.lineTo((at * width) / (planes.length - 1), 2 + (height - 4) * (1 - share(at))),
    );
    pen.stroke();
    return canvas;
  }
  const image = new ImageData(width, height);
  planes.forEach((at, pixel) => {
    if (at < 0) return;
    const signed = (values[at] - means[at]) / reach;
    const pale = 255 * (1 - Math.abs(signed));
    const colour = !areDepartures
      ? Array(3).fill(255 * (1 - share(at)))
      : signed > 0
        ? [255, pale, pale]
        : [pale, pale, 255];
    image.data.set([...colour, 255], 4 * pixel);
  });
  pen.putImageData(image, 0, 0);
  return canvas;
}

function drawMosaic() {
  const { values, areDepartures } = known();
  const step = Math.ceil(Math.max(nRows, nColumns) / MOST_ALONG);
  const shown = allUnits.filter(
    (unit) => Math.floor(unit / nColumns) % step === 0 && (unit % nColumns) % step === 0,
  );
  byId("mosaic").style.gridTemplateColumns =
    `repeat(${Math.ceil(nColumns / step)}, minmax(0, 160px))`;
  byId("mosaic").append(
    ...shown.map((unit) =>
      Object.assign(prototypePicture(values.map((own) => own[unit])), { title: `Unit ${unit}` }),
    ),
  );
  const which = step > 1 ? `One unit in ${step} along each side` : "Every unit";
  const colours =
    areDepartures && report.picture.width
      ? " Red is above the mean of all rows, and blue below."
      : "";
  byId("mosaic-note").textContent = `${which}, in its place.${colours}`;
}

if (report.picture) addView("planes", [], drawMosaic);
