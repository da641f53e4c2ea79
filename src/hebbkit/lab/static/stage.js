// Changes the page in place, so that focus, scrolling and tooltips outlast a frame.
function morph(old, fresh) {
  const children = [...fresh.childNodes];
  while (old.childNodes.length > children.length) old.lastChild.remove();
  children.forEach((wanted, index) => {
    const node = old.childNodes[index];
    if (!node) old.append(wanted);
    else if (node.nodeName !== wanted.nodeName) node.replaceWith(wanted);
    else if (node.isEqualNode(wanted)) return;
    else if (!node.attributes) node.data = wanted.data;
    else {
      for (const name of node.getAttributeNames()) {
        if (!wanted.hasAttribute(name)) node.removeAttribute(name);
      }
      for (const { name, value } of wanted.attributes) {
        if (node.getAttribute(name) !== value) node.setAttribute(name, value);
      }
      morph(node, wanted);
    }
  });
}

export function render({ model, el }) {
  el.innerHTML = '<p class="message" role="alert"></p><div class="scene"></div>';
  const [message, scene] = el.children;
  const template = document.createElement("template");
  const press = (event, attribute = "key") => {
    const key = event.target.closest(`[data-${attribute}]`)?.dataset[attribute];
    if (key) model.send_msg({ key });
    return key;
  };

  // A cell that can be dragged over answers at once; anything else waits for the click.
  scene.onpointerdown = (event) => event.target.dataset.drag && press(event);
  scene.onpointerover = (event) => event.buttons === 1 && press(event, "drag");
  scene.onclick = (event) => (event.target.dataset.drag && event.detail) || press(event);
  scene.onkeydown = (event) => {
    const grid = event.target.closest("[data-columns]");
    const across = Number(grid?.dataset.columns);
    const move = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across }[event.key];
    if (grid && move) {
      const cells = [...grid.querySelectorAll("[data-key]")];
      cells[cells.indexOf(event.target) + move]?.focus();
      event.preventDefault();
    } else if (["Enter", " "].includes(event.key) && press(event)) event.preventDefault();
  };

  const draw = () => {
    template.innerHTML = model.html;
    morph(scene, template.content);
  };
  const tell = () => {
    message.textContent = model.message;
    scene.setAttribute("aria-busy", model.busy);
  };
  const painted = () => {
    const frame = (scene.dataset.frame = model.frame);
    requestAnimationFrame(() => model.send_msg({ painted: frame }));
  };
  model.on("html", draw);
  model.on(["message", "busy"], tell);
  model.on("frame", painted);
  model.on("query", () => history.replaceState(null, "", `?${model.query}`));
  draw();
  tell();
  painted();
}
