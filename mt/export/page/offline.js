// A service worker that answers from what page.js has kept. Only the page itself is asked of the network first:
// it names the other files by their checksums, so a new page brings a new model.
const PATIENCE = 4000; // milliseconds, after which a poor connection counts as none

async function answer(request) {
  const { scope } = registration;
  const isPage = [scope, `${scope}index.html`].includes(request.url.split(/[?#]/)[0]);
  const kept = await caches.match(isPage ? scope : request, { cacheName: scope });
  if (!kept || !isPage) return kept ?? fetch(request);
  const fresh = await fetch(request, { cache: "no-cache", signal: AbortSignal.timeout(PATIENCE) }).catch(() => null);
  return fresh?.ok || fresh?.type === "opaqueredirect" ? fresh : kept;
}

addEventListener("install", () => skipWaiting());
addEventListener("fetch", event => event.respondWith(answer(event.request)));
