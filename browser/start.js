// Runs before each document's own scripts.

// Interception does not see a navigation that needs no network, such as one to about:blank,
// and would take a download for a navigation.
if (window === top) {
  window.navigation?.addEventListener("navigate", (event) => {
    if (!event.destination.url.startsWith("http") || event.downloadRequest !== null) event.preventDefault();
  });
}

// Layout is needed, and pixels are not.
const unpainted = new CSSStyleSheet();
unpainted.replaceSync(":root { opacity: 0 !important }");
document.adoptedStyleSheets = [unpainted];
