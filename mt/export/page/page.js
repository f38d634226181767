// Loading, keeping for offline use, and translating as the user types.
const unchanged = `<!doctype html>${document.documentElement.outerHTML}`;
const [choice, source, target, progress, status] = ["select", "#source", "#target", "progress", "[role=status]"].map(
  selector => document.querySelector(selector),
);
const settings = JSON.parse(document.querySelector("#settings").textContent);
const PAUSE = 150; // milliseconds after a keystroke, so that fast typing starts no work

async function download({ url }) {
  const [name, checksum] = url.split("?");
  const response = await fetch(url, { cache: "no-cache" });
  if (!response.ok) throw new Error(`${name}: status ${response.status}`);
  const counter = new TransformStream({
    transform(chunk, stream) {
      progress.value += chunk.length;
      const [done, all] = [progress.value, progress.max].map(bytes => (bytes / 1e6).toFixed(1));
      if (!progress.hidden) status.textContent = `Loading: ${done} of ${all} MB`;
      stream.enqueue(chunk);
    },
  });
  const blob = await new Response(response.body.pipeThrough(counter), { headers: response.headers }).blob();
  // While a folder is being replaced, a host may give parts of two models. Scripts are left for people to edit.
  if (crypto.subtle && !name.endsWith(".js")) {
    const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", await blob.arrayBuffer()));
    const found = [...digest].map(byte => byte.toString(16).padStart(2, "0")).join("");
    if (found !== checksum) throw new Error(`${name} has changed`);
  }
  return blob;
}

// The page is kept last, and old files are dropped only then, so that one whole version is there at any moment.
async function keep(blobs) {
  const { scope } = await navigator.serviceWorker.register("offline.js");
  const cache = await caches.open(scope);
  const urls = Object.keys(blobs).map(name => new URL(settings.files[name].url, location).href);
  for (const [index, blob] of Object.values(blobs).entries())
    if (!(await cache.match(urls[index]))) await cache.put(urls[index], new Response(blob));
  await cache.put(scope, new Response(unchanged, { headers: { "Content-Type": "text/html" } }));
  for (const request of await cache.keys()) if (![scope, ...urls].includes(request.url)) await cache.delete(request);
  await navigator.serviceWorker.ready;
}

async function load() {
  const files = Object.entries(settings.files);
  progress.max = files.reduce((sum, [, file]) => sum + file.bytes, 0);
  const blobs = Object.fromEntries(await Promise.all(files.map(async ([name, file]) => [name, await download(file)])));
  const { loadTranslator } = await import(settings.files.translator.url);
  const translator = await loadTranslator(settings, blobs);
  keep(blobs).then(
    () => (status.textContent = "Ready. This page now also works offline."),
    () => (status.textContent = "Ready. To work offline, this page needs HTTPS and room on this device."),
  );
  return translator;
}

export const translator = load().finally(() => (progress.hidden = true));
translator.catch(error => (status.textContent = `The translator could not be loaded. Try again. (${error.message})`));

let latest = new AbortController();
let running = translator;

function update() {
  const direction = settings.directions[choice.selectedIndex];
  for (const [field, language] of [[source, direction.source], [target, direction.target]]) {
    Object.assign(field, { lang: language.code, dir: language.direction });
    Object.assign(field.labels[0], { lang: language.code, dir: language.direction, textContent: language.name });
  }
  latest.abort();
  const { signal } = (latest = new AbortController());
  target.ariaBusy = true;
  setTimeout(() => (running = running.then(() => translate(direction, signal))), PAUSE);
}

async function translate(direction, signal) {
  try {
    const translation = await (await translator).translate(source.value, direction, signal);
    if (!signal.aborted) Object.assign(target, { textContent: translation, ariaBusy: false });
  } catch (error) {
    if (!signal.aborted) status.textContent = `Translating failed. (${error.message})`;
  }
}

source.oninput = choice.onchange = update;
update();
