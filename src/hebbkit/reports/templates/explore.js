// Recolouring, selections and prototypes. Users' text only ever goes into textContent.
function element(tag, text = "", style = {}) {
  const made = document.createElement(tag);
  made.textContent = text;
  for (const [name, setting] of Object.entries(style)) made.style.setProperty(name, setting);
  return made;
}

function tableRow(tag, cells) {
  const row = element("tr");
  row.append(...cells.map((cell) => (cell instanceof Node ? cell : element(tag, cell))));
  return row;
}

const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const keyed = (text, index) => element("span", text, { "--colour": report.categories[index] });
const allUnits = Array.from({ length: unitCount }, (_, unit) => unit);

while (!window.Bokeh?.documents[0]?.is_idle) await new Promise((resume) => setTimeout(resume, 20));
const [source, mapper, bar] = ["cells", "plane", "plane_bar"].map((name) => Bokeh.documents[0].get_model_by_name(name));
const { hits, cluster } = source.data;

// Choices are the planes, then the columns that were carried along.
function choose(choice) {
  const { classes, values: given } = report.carried[choice - data.names.length] ?? {};
  const values = given?.map((v) => v ?? NaN) ?? allUnits.map((unit) => value(choice, unit));
  const known = values.filter(Number.isFinite), low = Math.min(...known), high = Math.max(...known);
  const text = (v) => (Number.isNaN(v) ? "no rows" : classes ? classes[v] : given ? String(v) : format(choice, v));
  mapper.setv(
    classes
      ? { palette: report.categories.slice(0, classes.length), low: -0.5, high: classes.length - 0.5 }
      : { palette: report.palette, low, high: high > low ? high : low + 1 },
  );
  bar.visible = !classes;
  source.data = { ...source.data, plane: values, plane_text: values.map(text) };
  byId("plane-legend").replaceChildren(...(classes ?? []).map(keyed));
  byId("colour-by").value = choice;
  buttons.forEach((button, plane) => button.setAttribute("aria-pressed", plane === choice));
}

// The mean of each plane over some units, by their hits; or evenly, if they have none.
function means(units) {
  const weights = units.some((unit) => hits[unit]) ? units.map((unit) => hits[unit]) : units.map(() => 1);
  const whole = sum(weights);
  return data.names.map((_, plane) => sum(units.map((unit, i) => weights[i] * value(plane, unit))) / whole);
}

const overall = means(allUnits), rowCount = sum([...hits]);
const spreads = overall.map((mean, plane) => Math.sqrt(sum(allUnits.map((unit) => hits[unit] * (value(plane, unit) - mean) ** 2)) / rowCount));
const [lowest, highest] = [Math.min(...data.low), Math.max(...data.high)];

// Where points differ mostly in level, as in a height field, draw departures from the mean.
const departures = sum(spreads) < 0.1 * spreads.length * (Math.max(...overall) - Math.min(...overall));
const reach = Math.max(...overall.map((mean, plane) => Math.max(data.high[plane] - mean, mean - data.low[plane])));

function picture(values) {
  const { width = 96, height = 56, planes } = report.picture;
  const canvas = Object.assign(element("canvas"), { width, height }), pen = canvas.getContext("2d");
  const share = (plane) => (values[plane] - lowest) / (highest - lowest || 1);
  if (!report.picture.width) {
    pen.strokeStyle = "#2a6fb0";
    planes.forEach((plane, i) => pen.lineTo((i * width) / (planes.length - 1), 2 + (height - 4) * (1 - share(plane))));
    pen.stroke();
    return canvas;
  }
  const image = new ImageData(width, height);
  planes.forEach((plane, pixel) => {
    if (plane < 0) return;
    const signed = (values[plane] - overall[plane]) / reach, pale = 255 * (1 - Math.abs(signed));
    const colour = !departures ? Array(3).fill(255 * (1 - share(plane))) : signed > 0 ? [255, pale, pale] : [pale, pale, 255];
    image.data.set([...colour, 255], 4 * pixel);
  });
  pen.putImageData(image, 0, 0);
  return canvas;
}

function showSelection() {
  const units = [...source.selected.indices], chosen = new Set(units), total = sum(units.map((unit) => hits[unit]));
  byId("selected").textContent = units.length ? `${count(units.length, "unit")}, ${count(total, "row")}` : "Nothing selected";
  byId("selection-note").textContent = units.length
    ? "The features in which these prototypes differ most from the rest."
    : "Click a cell, drag a loop around several, or press a cluster's number below.";
  byId("clear").hidden = !units.length;
  byId("rows-section").hidden = !units.length || !report.rows;
  for (const id of ["profile", "selection-mix", "selection-picture"]) byId(id).replaceChildren();
  if (!units.length) return;

  const own = means(units), scores = own.map((mean, plane) => (mean - overall[plane]) / (spreads[plane] || 1));
  const top = [...scores.keys()].sort((a, b) => Math.abs(scores[b]) - Math.abs(scores[a])).slice(0, report.picture ? 4 : 9);
  byId("profile").append(
    tableRow("td", ["", "here", "all", ""]),
    ...top.map((plane) => {
      const end = 50 + 50 * (scores[plane] / Math.max(3, Math.abs(scores[top[0]])));
      const style = { "--from": `${Math.min(50, end)}%`, "--to": `${Math.max(50, end)}%`, "--colour": end > 50 ? "#cc6677" : "#88ccee" };
      return tableRow("td", [data.names[plane], format(plane, own[plane]), format(plane, overall[plane]), element("td", "", style)]);
    }),
  );
  if (report.picture) byId("selection-picture").append(picture(own));
  report.mix?.classes.forEach((name, index) => {
    const members = sum(units.map((unit) => report.mix.counts[unit][index]));
    if (members) byId("selection-mix").append(keyed(`${name}: ${members.toLocaleString("en")}`, index));
  });

  if (!report.rows) return;
  const { columns, numbers, units: homes, cells } = report.rows;
  const listed = [...homes.keys()].filter((row) => chosen.has(homes[row])).slice(0, 200);
  byId("rows-note").textContent = listed.length < total ? `A sample: ${listed.length} of ${count(total, "row")}.` : `All ${count(total, "row")}.`;
  byId("rows").replaceChildren(
    tableRow("th", ["Row", "Unit", ...columns]),
    ...listed.map((row) => tableRow("td", [numbers[row], homes[row], ...cells[row]])),
  );
}

function showPrototypes() {
  const [rows, columns] = report.shape, step = Math.ceil(Math.max(rows, columns) / 24), mosaic = byId("mosaic");
  const shown = allUnits.filter((unit) => Math.floor(unit / columns) % step === 0 && (unit % columns) % step === 0);
  mosaic.style.gridTemplateColumns = `repeat(${Math.ceil(columns / step)}, minmax(0, 160px))`;
  mosaic.append(...shown.map((unit) => Object.assign(picture(means([unit])), { title: `unit ${unit}` })));
  byId("mosaic-note").textContent =
    (step > 1 ? `A sample: one unit in ${step} along each side, ` : "Every unit, ") +
    (departures && report.picture.width ? "in its place. Red is above the mean of all rows, and blue below." : "in its place.");
}

function select(units) {
  source.selected.indices = units;
  byId("selection").scrollIntoView({ block: "nearest", behavior: "smooth" });
}

source.selected.properties.indices.change.connect(showSelection);
byId("clear").onclick = () => select([]);
for (const button of document.querySelectorAll("[data-cluster], [data-unit]")) {
  const { cluster: number, unit } = button.dataset;
  button.onclick = () => select(unit ? [Number(unit)] : allUnits.filter((u) => cluster[u] === Number(number)));
}
byId("colour-by").append(...[...data.names, ...report.carried.map(({ name }) => name)].map((name, choice) => new Option(name, choice)));
byId("colour-by").onchange = ({ target }) => choose(Number(target.value));
byId("mix-legend")?.append(...report.mix.classes.map(keyed));
if (report.picture) showPrototypes();
showSelection();
choose(0);
