// Answers requests as Cloudflare Pages' own parser and handler would, for tests/daemons.py.
// Usage: node cloudflare.cjs _redirects FILE..., where each FILE, such as /a.html, is on the site.
// Each line of stdin is a URL, and each of stdout its answer.
const { createInterface } = require("node:readline");
const { existsSync, readFileSync } = require("node:fs");
const { join } = require("node:path");

function sourceOf(name) {
  const places = require.resolve.paths(name).map((folder) => join(folder, name));
  return readFileSync(places.find(existsSync), "utf8");
}

function imported(name) {
  return import("data:text/javascript," + encodeURIComponent(sourceOf(name)));
}

// wrangler does not export its parser, so this runs those modules of its bundle that make it up.
function parser() {
  const modules = sourceOf("wrangler/wrangler-dist/cli.js")
    .split(/^(?=\/\/ \.\.\/)/m)
    .filter((text) => /^.*shared\/utils\/configuration\/(constants|validateURL|parseRedirects)\./.test(text));
  const helpers = "const __esm = (one) => Object.values(one)[0], __name = (f) => f, init_import_meta_url = () => {};";
  return new Function(`${helpers}${modules.join("")} init_parseRedirects(); return parseRedirects;`)();
}

async function main() {
  const [rules, ...files] = process.argv.slice(2);
  const shared = "@cloudflare/pages-shared/dist";
  const { generateHandler } = await imported(`${shared}/asset-server/handler.js`);
  const { createMetadataObject } = await imported(`${shared}/metadata-generator/createMetadataObject.js`);
  const redirects = parser()(readFileSync(rules, "utf8"));
  console.log(JSON.stringify(redirects.invalid.map((each) => each.message)));

  const metadata = createMetadataObject({ redirects });
  for await (const line of createInterface({ input: process.stdin })) {
    const response = await generateHandler({
      request: new Request(line),
      metadata,
      logError: console.error,
      findAssetEntryForPath: async (path) => (path === "/404.html" || files.includes(path) ? path : null),
      getAssetKey: (path) => encodeURI(path),
      negotiateContent: () => ({ encoding: null }),
      fetchAsset: async () => ({ body: null, contentType: "text/plain" }),
    });
    const location = response.headers.get("location");
    console.log(JSON.stringify([response.status, location && new URL(location, line).href]));
  }
}

main();
