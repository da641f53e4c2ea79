export function render({ model, el }) {
  el.innerHTML = `<label for="text"></label>
    <div class="numbered">
      <pre aria-hidden="true"></pre><textarea id="text" wrap="off" spellcheck="false"></textarea>
    </div>
    <p class="message"></p>`;
  const [label, gutter, text, message] = el.querySelectorAll("label, pre, textarea, p");
  label.textContent = model.title;
  text.rows = model.lines;

  const number = () => {
    const numbers = text.value.split("\n").map((_, index) => `${index + 1}\n`);
    const at = model.wrong_line - 1;
    const mark = Object.assign(document.createElement("mark"), { textContent: numbers[at] });
    if (numbers[at]) gutter.replaceChildren(numbers.slice(0, at).join(""), mark, numbers.slice(at + 1).join(""));
    else gutter.textContent = numbers.join("");
    gutter.scrollTop = text.scrollTop;
    message.textContent = model.message;
    text.setAttribute("aria-invalid", Boolean(model.message));
  };

  let timer;
  const send = () => (model.value = text.value);
  text.onscroll = () => (gutter.scrollTop = text.scrollTop);
  text.onchange = send;
  text.oninput = () => {
    number();
    clearTimeout(timer);
    timer = setTimeout(send, 600);
  };
  const load = () => {
    if (text.value !== model.value) text.value = model.value;
    number();
  };
  model.on("value", load);
  model.on(["wrong_line", "message"], number);
  load();
}
