// Answers requests as Netlify's own parser and matcher would, for tests/daemons.py.
// Usage: node netlify.cjs _redirects. Each line of stdin is a URL, and each of stdout its answer.
const { createInterface } = require("node:readline");
const { existsSync } = require("node:fs");
const { join } = require("node:path");
const { pathToFileURL } = require("node:url");

async function main() {
  // The parser is an ES module, and `import` does not look in NODE_PATH.
  const parser = require.resolve
    .paths("netlify-redirector")
    .map((folder) => join(folder, "@netlify/redirect-parser/lib/index.js"))
    .find(existsSync);
  const { parseAllRedirects } = await import(pathToFileURL(parser));
  const { redirects, errors } = await parseAllRedirects({
    redirectsFiles: [process.argv[2]],
    configRedirects: [],
    minimal: false,
  });
  console.log(JSON.stringify(errors.map(String)));

  const rules = redirects.map(({ from, query, ...rest }) => ({ ...rest, origin: from, params: query }));
  const matcher = await require("netlify-redirector").parseJSON(JSON.stringify(rules), {});
  for await (const line of createInterface({ input: process.stdin })) {
    const url = new URL(line);
    const found = matcher.match({
      scheme: url.protocol.slice(0, -1),
      host: url.host,
      path: url.pathname,
      query: url.search.slice(1),
      getHeader: () => "",
      getCookie: () => "",
    });
    const isRedirect = found && found.status >= 300 && found.status < 400;
    console.log(JSON.stringify([found ? found.status : 200, isRedirect ? found.to : null]));
  }
}

main();
