// Tabs, and the drawing of each view when what it shows has changed and it can be seen.

import { byId } from "dom.js";

const views = [];
const tabs = [...document.querySelectorAll("[role=tab]")];

// Draws an element now or when it is first shown, and again after a change to one of its topics.
export function addView(id, topics, draw) {
  views.push({ element: byId(id), topics, draw, isStale: true });
}

// The topics are "selection", "cut", "names" and "row".
export function changed(...topics) {
  for (const view of views) view.isStale ||= topics.some((topic) => view.topics.includes(topic));
  for (const view of views) {
    if (!view.isStale || view.element.parentElement.closest("[hidden]") || view.element.hidden)
      continue;
    view.isStale = false;
    view.draw();
  }
}

export const isShown = (panel) => !byId(panel).hidden;

// Shows a panel. It is drawn by the next call of `changed`.
export function turnTo(panel) {
  const hadFocus = document.activeElement.closest("[role=tabpanel]");
  for (const tab of tabs) {
    const own = tab.getAttribute("aria-controls");
    byId(own).hidden = own !== panel;
    tab.setAttribute("aria-selected", own === panel);
    tab.tabIndex = own === panel ? 0 : -1;
    if (own !== panel) continue;
    tab.hidden = false;
    if (hadFocus && hadFocus.id !== panel) tab.focus();
  }
}

function choose(tab) {
  turnTo(tab.getAttribute("aria-controls"));
  tab.focus();
  changed();
}

for (const tab of tabs) {
  tab.onclick = () => choose(tab);
  tab.onkeydown = ({ key }) => {
    const shown = tabs.filter((other) => !other.hidden);
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (step) choose(shown.at((shown.indexOf(tab) + step) % shown.length));
  };
}
