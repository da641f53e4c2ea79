// Numbers and counts as they are written for a reader.

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

export const count = (n) => whole.format(n);

export const counted = (n, noun) => `${count(n)} ${noun}${Math.round(n) === 1 ? "" : "s"}`;

// Three or four digits, with an exponent only if it is huge or tiny. Values that differ only in
// later digits, such as latitudes, get as many as show a hundredth of their `spread`.
export function number(value, spread = Infinity) {
  if (!Number.isFinite(value)) return "–";
  const size = Math.abs(value);
  if (size < 1e-6 * spread && spread < Infinity) return "0";
  const needed = Math.floor(Math.log10(size)) - Math.floor(Math.log10(spread / 100));
  const usual = size >= 999.5 && size < 1e12 ? String(Math.round(size)).length : size >= 10 ? 4 : 3;
  const rounded = Number(value.toPrecision(Math.min(Math.max(usual, needed || 0), 15)));
  if (size >= 1e12) return rounded.toExponential();
  return Math.abs(rounded) >= 1000 ? inFull(rounded) : String(rounded);
}

const full = new Intl.NumberFormat("en", { maximumSignificantDigits: 13 });

export const inFull = (value) =>
  value && Math.abs(Math.log10(Math.abs(value))) > 12
    ? value.toExponential(2)
    : full.format(value + 0);

// A share that is not quite none or all is never written as if it were.
export function percent(share) {
  if (!Number.isFinite(share)) return "–";
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share < 1 - 1e-9 && share > 0.999) return ">99.9%";
  const isNearEnd = (share > 0 && share < 0.095) || (share > 0.99 && share < 1 - 1e-9);
  return `${(100 * share).toFixed(isNearEnd ? 1 : 0)}%`;
}

// A name on a few short lines.
export const asLabel = (name) =>
  shortened(name, 36).replace(/(.{6,13}|\S+)\s+(?=\S)/g, (line, start, at, whole) =>
    whole.length - at > 14 ? `${start}\n` : line,
  );

// Text cut in the middle, since long names often differ only at the end.
export function shortened(text, most) {
  const letters = [...text.slice(0, 2 * most), ...text.slice(2 * most).slice(-2 * most)];
  if (letters.length <= most) return text;
  const half = Math.floor(most / 2);
  return `${letters.slice(0, half).join("")}…${letters.slice(half + 1 - most).join("")}`;
}
