// What every page does.
"use strict";

// A page cannot be named by its content, as the assets are. So one that came from the browser's cache, or that
// Back restored, asks the host whether it has changed, and if so loads again: it could show an old verdict.
async function refreshIfStale() {
  try {
    const stamp = document.querySelector("meta[name=fmap-page]").content;
    const fresh = await fetch(location.href, { cache: "no-cache" });
    if (fresh.status === 404 || (fresh.ok && !(await fresh.text()).includes(stamp))) location.reload();
  } catch {
    // The host is out of reach, and the cached page is the best there is.
  }
}

// From disk, a browser shows a JSON file where it should save it. So the links get the page's own copy.
async function offerTheEmbeddedRecord(links) {
  const packed = Uint8Array.from(atob(document.querySelector("main").dataset.recordGzip), (c) => c.charCodeAt(0));
  const unpacked = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  const record = await new Response(unpacked, { headers: { "Content-Type": "application/json" } }).blob();
  for (const link of links) {
    Object.assign(link, { download: link.getAttribute("href"), href: URL.createObjectURL(record) });
  }
}

// Not every browser opens the fold that holds what a link points to.
function unfoldTheTarget() {
  const target = document.getElementById(location.hash.slice(1));
  for (let fold; (fold = target?.closest("details:not([open])")); ) {
    fold.open = true;
    target.scrollIntoView();
  }
}

if (location.protocol === "file:") {
  const links = document.querySelectorAll("a[data-record]");
  if (links.length) offerTheEmbeddedRecord(links);
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload()); // there is no host to ask
} else {
  const [arrival] = performance.getEntriesByType("navigation");
  if (arrival?.type === "back_forward" || (arrival?.transferSize === 0 && arrival.type !== "reload")) refreshIfStale();
  addEventListener("pageshow", ({ persisted }) => persisted && refreshIfStale());
}
addEventListener("hashchange", unfoldTheTarget);
unfoldTheTarget();
