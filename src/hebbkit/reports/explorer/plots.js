// What the Bokeh plots share: their tools, the pointer, and the tooltip.

import { byId } from "dom.js";

const LEAST_DRAG = 5; // A pointer that moves fewer pixels than this has clicked.

export const LABEL = {
  anchor: "center",
  text_align: "center",
  text_color: "black",
  text_font_size: "12px",
  text_font_style: "bold",
  background_fill_color: "white",
  background_fill_alpha: 0.8,
  border_radius: 4,
  padding: [1, 4],
};

export const plotViews = new Map();

export class Plot {
  // `on` has click(x, y, shift), lasso(isInside, shift) and hover(x, y), which returns lines of text.
  constructor(holder, options, on) {
    const lasso = new Bokeh.LassoSelectTool({ renderers: [], continuous: false });
    const zoom = new Bokeh.WheelZoomTool({ modifiers: { ctrl: true }, zoom_on_axis: false });
    const tools = [
      lasso,
      new Bokeh.PanTool(),
      zoom,
      new Bokeh.ZoomInTool({ factor: 0.4 }),
      new Bokeh.ResetTool(),
    ];
    const ranges = { x_range: [0, 1], y_range: [0, 1] };
    this.holder = holder;
    this.figure = Bokeh.Plotting.figure({
      tools,
      active_drag: lasso,
      active_scroll: zoom,
      ...ranges,
      ...options,
    });
    this.figure.toolbar.logo = null;
    this.#listen(on);
  }

  async show() {
    this.view = await Bokeh.Plotting.show(this.figure, this.holder);
    plotViews.set(this.holder, this.view);
  }

  // Adds a glyph, and returns the source of its columns.
  add(glyph, columns, style = {}) {
    const data = Object.fromEntries(Object.values(columns).map((name) => [name, []]));
    const source = new Bokeh.ColumnDataSource({ data });
    const fields = Object.fromEntries(
      Object.entries(columns).map(([part, name]) => [part, { field: name }]),
    );
    this.figure[glyph]({ ...fields, ...style, source });
    return source;
  }

  // The place in the data that a pointer is over, if any.
  #place({ clientX, clientY }) {
    if (!this.view) return null;
    const { left, top } = this.view.canvas_view.el.getBoundingClientRect();
    const { bbox, x_scale, y_scale } = this.view.frame;
    const [x, y] = [clientX - left, clientY - top];
    return bbox.contains(x, y) ? [x_scale.invert(x), y_scale.invert(y)] : null;
  }

  #listen(on) {
    let down;
    let moved = 0;
    const listen = (type, listener) => this.holder.addEventListener(type, listener, true);
    listen("pointerdown", (event) => {
      down = event;
      moved = 0;
    });
    listen("pointermove", (event) => {
      if (down && event.buttons)
        moved = Math.max(moved, Math.hypot(event.x - down.x, event.y - down.y));
      const place = !event.buttons && this.#place(event);
      showTooltip(place ? on.hover(...place) : [], event);
    });
    listen("pointerup", (event) => {
      const place = down?.button === 0 && moved < LEAST_DRAG && this.#place(down);
      if (place) on.click(...place, event.shiftKey);
    });
    this.holder.addEventListener("pointerleave", () => showTooltip([]));
    this.figure.on_event("selectiongeometry", ({ geometry, final }) => {
      if (final && moved >= LEAST_DRAG) on.lasso(insideOf(geometry), down.shiftKey);
    });
  }
}

// A test of whether a point is inside a polygon. Edges are sorted into bands, so that few are tried.
function insideOf({ x: xs, y: ys }) {
  const [low, high] = [Math.min(...ys), Math.max(...ys)];
  const bands = Array.from({ length: 64 }, () => []);
  const bandOf = (y) =>
    Math.min(Math.floor(((y - low) / (high - low || 1)) * bands.length), bands.length - 1);
  for (let a = 0, b = ys.length - 1; a < ys.length; b = a++) {
    const last = bandOf(Math.max(ys[a], ys[b]));
    for (let band = bandOf(Math.min(ys[a], ys[b])); band <= last; band++) bands[band].push([a, b]);
  }
  return (x, y) => {
    if (!(y >= low && y <= high)) return false;
    let isInside = false;
    for (const [a, b] of bands[bandOf(y)]) {
      const crosses =
        ys[a] > y !== ys[b] > y && x < xs[a] + ((xs[b] - xs[a]) * (y - ys[a])) / (ys[b] - ys[a]);
      if (crosses) isInside = !isInside;
    }
    return isInside;
  };
}

export function showTooltip(lines, { clientX, clientY } = {}) {
  const tooltip = byId("tooltip");
  tooltip.hidden = !lines.length;
  if (!lines.length) return;
  tooltip.textContent = lines.filter(Boolean).join("\n");
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  tooltip.style.left = `${Math.max(0, Math.min(clientX + 14, innerWidth - width - 8))}px`;
  tooltip.style.top = `${clientY + 18 + height > innerHeight ? clientY - 10 - height : clientY + 18}px`;
}
