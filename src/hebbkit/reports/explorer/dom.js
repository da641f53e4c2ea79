// Making elements and files. Users' text only ever becomes a text node or an attribute's value.

export const byId = (id) => document.getElementById(id);

// An element with some attributes and children. Those whose names start with "on" are listeners.
export function make(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value !== undefined) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter((child) => child !== undefined && child !== false));
  return element;
}

export const button = (text, onclick, attributes = {}) =>
  make("button", { type: "button", onclick, ...attributes }, text);

export const swatch = (colour) => make("span", { class: "swatch", style: `background: ${colour}` });

export const headings = (...names) =>
  make(
    "tr",
    {},
    names.flat().map((name) => make("th", { scope: "col" }, name)),
  );

// A bar to the right or left of a middle line. It is full at three deviations.
export function deviationBar(deviations) {
  if (!Number.isFinite(deviations)) return make("td");
  const end = 50 + 50 * Math.max(-1, Math.min(1, deviations / 3));
  const style = `--from: ${Math.min(50, end)}%; --to: ${Math.max(50, end)}%`;
  const text = deviations.toLocaleString("en", {
    signDisplay: "exceptZero",
    minimumFractionDigits: 1,
    maximumFractionDigits: 1,
  });
  return make("td", { class: `bar ${deviations > 0 ? "high" : "low"}`, style }, text);
}

// Shows the first few of many items, until a button asks for them all.
export class Excerpt {
  constructor(id, noun, most, redraw) {
    Object.assign(this, { button: byId(id), noun, most, isWhole: false });
    this.button.onclick = () => {
      this.isWhole = !this.isWhole;
      redraw();
    };
  }

  of(items) {
    const all = `Show all ${items.length.toLocaleString("en")} ${this.noun}`;
    this.button.hidden = items.length <= this.most;
    this.button.textContent = this.isWhole ? `Show fewer ${this.noun}` : all;
    return this.isWhole ? items : items.slice(0, this.most);
  }
}

export function download(name, blob) {
  const link = make("a", { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
