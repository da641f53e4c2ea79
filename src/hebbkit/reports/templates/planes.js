// The gallery of feature planes. Hundreds of Bokeh figures would stall the page, so the small
// planes are canvases, painted when they scroll into view, and one Bokeh figure shows the choice.
const byId = (id) => document.getElementById(id);
const report = JSON.parse(byId("data").textContent), data = report.planes;

function unpack(text, Type) {
  const binary = atob(text), bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return new Type(bytes.buffer);
}

const levels = unpack(data.levels, data.bits === 16 ? Uint16Array : Uint8Array);
const pixels = unpack(data.raster.units, Int32Array);
const width = data.raster.width, height = pixels.length / width;
const unitCount = levels.length / data.names.length, topLevel = 2 ** data.bits - 1;
const colours = report.palette.map((hex) => [1, 3, 5].map((i) => parseInt(hex.slice(i, i + 2), 16)));

const level = (plane, unit) => levels[plane * unitCount + unit] / topLevel;
const value = (plane, unit) => data.low[plane] + level(plane, unit) * (data.high[plane] - data.low[plane]);

// As many digits as the stored precision supports.
function format(plane, number) {
  const step = (data.high[plane] - data.low[plane]) / Math.min(topLevel, 1000);
  const digits = step > 0 ? Math.floor(Math.log10(Math.abs(number))) - Math.ceil(Math.log10(step)) + 2 : 6;
  return digits < 1 ? "0" : String(Number(number.toPrecision(Math.min(digits, 15))));
}

function paint(canvas) {
  const plane = Number(canvas.dataset.plane), image = new ImageData(width, height);
  pixels.forEach((unit, pixel) => {
    if (unit < 0) return;
    image.data.set(colours[Math.min(255, Math.floor(level(plane, unit) * 256))], 4 * pixel);
    image.data[4 * pixel + 3] = 255;
  });
  canvas.getContext("2d").putImageData(image, 0, 0);
}

const watcher = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    watcher.unobserve(target);
    paint(target);
  }
}, { root: byId("planes"), rootMargin: "200px" });

const buttons = data.names.map((name, plane) => {
  const [button, title, canvas, readout] = ["button", "span", "canvas", "span"].map((tag) => document.createElement(tag));
  const range = `${format(plane, data.low[plane])} to ${format(plane, data.high[plane])}`;
  title.textContent = title.title = name;
  readout.textContent = range;
  Object.assign(canvas, { width, height }).dataset.plane = plane;
  canvas.onmousemove = ({ offsetX, offsetY }) => {
    const [x, y] = [offsetX, offsetY].map((offset) => Math.floor((offset * width) / canvas.clientWidth));
    const unit = pixels[y * width + x];
    readout.textContent = unit >= 0 ? `unit ${unit}: ${format(plane, value(plane, unit))}` : range;
  };
  canvas.onmouseleave = () => (readout.textContent = range);
  button.onclick = () => {
    choose(plane);
    byId("colour-by").scrollIntoView({ block: "nearest", behavior: "smooth" });
  };
  button.append(title, canvas, readout);
  watcher.observe(canvas);
  return button;
});
byId("planes").append(...buttons);

byId("filter").oninput = ({ target }) => {
  const wanted = target.value.toLowerCase();
  buttons.forEach((button, plane) => (button.hidden = !data.names[plane].toLowerCase().includes(wanted)));
};

