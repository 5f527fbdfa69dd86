// XML to JSONL with sitemapd, its limits lifted.
import { createReadStream, openSync, writeSync } from 'node:fs'
import { parseSitemap } from 'sitemapd/parse'

const [input, output] = process.argv.slice(2)
const file = openSync(output, 'w')
const limits = { maxEntries: 1e9, maxDecodedBytes: 1e12 }
let pending = ''
for await (const event of parseSitemap(createReadStream(input), limits)) {
  if (event._tag === 'url') pending += JSON.stringify(event.entry) + '\n'
  if (pending.length > 65536) {
    writeSync(file, pending)
    pending = ''
  }
}
writeSync(file, pending)
