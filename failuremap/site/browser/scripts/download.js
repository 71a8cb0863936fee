// Getting the engine and our own parts. Nothing here is called until a button is pressed.

// Why Python cannot run here, in words for the reader.
class Obstacle extends Error {}

// Unlike a fetch, a script can be loaded from disk. Ours leave a value on their own element.
function valueOfScript(address) {
  return new Promise((resolve, reject) => {
    const script = Object.assign(document.createElement("script"), { src: address });
    script.onload = () => (script.remove(), resolve(script.value));
    script.onerror = () => (script.remove(), reject(new Obstacle(`${script.src} could not be loaded.`)));
    document.head.append(script);
  });
}

async function fetched(address, size, signal, onBytes) {
  const parts = [];
  try {
    const response = await fetch(address, { signal, credentials: "same-origin", referrerPolicy: "no-referrer" });
    if (!response.ok) throw new Obstacle(`${address} could not be downloaded: its host answered ${response.status}.`);
    const reader = response.body.getReader();
    for (let part, received = 0; received <= size && !(part = await reader.read()).done; received += part.value.length) {
      parts.push(part.value);
      onBytes(part.value.length);
    }
    reader.cancel();
  } catch (error) {
    throw error instanceof TypeError ? new Obstacle(`${address} could not be downloaded. Are you offline?`) : error;
  }
  return new Blob(parts);
}

function unpacked(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let place = 0; place < bytes.length; place++) bytes[place] = binary.charCodeAt(place);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).blob();
}

// The browser checks the digest. `crypto.subtle` would too, but a page that is served over plain HTTP lacks it.
async function checked(blob, { name, sha256 }) {
  const address = URL.createObjectURL(blob);
  try {
    return await (await fetch(address, { integrity: `sha256-${sha256}` })).arrayBuffer();
  } catch {
    throw new Obstacle(`The download of ${name} does not match its digest, so it was not run.`);
  } finally {
    URL.revokeObjectURL(address);
  }
}

// The bytes of each of the engine's files, by its name. `onProgress` gets the share that has come.
async function downloadTheEngine({ engine, fromDisk, root }, signal, onProgress) {
  const total = engine.reduce((sum, file) => sum + file.size, 0);
  const packed = fromDisk && location.protocol === "file:" && (await valueOfScript(root + fromDisk));
  let received = 0;
  const onBytes = (count) => signal.aborted || onProgress((received += count) / total);
  const entries = engine.map(async (file) => {
    const address = new URL(file.address, new URL(root, location.href)).href;
    const blob = await (packed ? unpacked(packed[file.name]) : fetched(address, file.size, signal, onBytes));
    return [file.name, await checked(blob, file)];
  });
  return Object.fromEntries(await Promise.all(entries));
}
