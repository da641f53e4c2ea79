// Reads the arrays and texts that packing.py wrote.

async function inflated(base64) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

export async function unpackTexts(base64) {
  return JSON.parse(new TextDecoder().decode(await inflated(base64)));
}

export async function unpackNumbers({ bytes, width, floats, offset, decimals }) {
  const planes = await inflated(bytes);
  return floats ? asFloats(planes, width) : asMultiples(planes, width, offset, 10 ** decimals);
}

export const unpackWhole = async (packed) => new Int32Array(await unpackNumbers(packed));

// Unpacks each value of an object.
export async function unpackEach(packed) {
  const values = await Promise.all(Object.values(packed).map(unpackNumbers));
  return Object.fromEntries(Object.keys(packed).map((key, at) => [key, values[at]]));
}

function asFloats(planes, width) {
  const length = planes.length / width;
  const bytes = new Uint8Array(planes.length);
  for (let byte = 0; byte < width; byte++) {
    for (let at = 0; at < length; at++) bytes[at * width + byte] = planes[byte * length + at];
  }
  return new (width === 4 ? Float32Array : Float64Array)(bytes.buffer);
}

function asMultiples(planes, width, offset, divisor) {
  const length = planes.length / width;
  const values = new Float64Array(length);
  for (let at = 0; at < length; at++) {
    let steps = 0;
    for (let byte = width - 1; byte >= 0; byte--) steps = steps * 256 + planes[byte * length + at];
    values[at] = steps ? (steps + offset) / divisor : NaN;
  }
  return values;
}
