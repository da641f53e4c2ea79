function encoded(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve([file.name, reader.result.split(",")[1] ?? ""]);
    reader.onerror = reject;
    reader.readAsDataURL(new Blob([file]));
  });
}

export function render({ model, el }) {
  el.innerHTML = '<label class="chooser"><span></span><input type="file"></label>';
  const [title, input] = el.querySelectorAll("span, input");
  title.textContent = model.title;
  input.multiple = model.multiple;
  input.onchange = async () => {
    const chosen = [...input.files];
    const size = chosen.reduce((total, file) => total + file.size, 0);
    const files = size > model.limit ? [] : await Promise.all(chosen.map(encoded));
    if (chosen.length) model.send_msg({ size, files });
    input.value = "";
  };
}
