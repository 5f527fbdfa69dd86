// With sitemap.js: `read` is XML to JSONL, `write` is JSONL to gzipped shards.
import { createReadStream, createWriteStream } from 'node:fs'
import { createInterface } from 'node:readline'
import { Readable } from 'node:stream'
import { pipeline } from 'node:stream/promises'
import sitemap from 'sitemap'

const [mode, input, folder] = process.argv.slice(2)

async function* items() {
  for await (const line of createInterface({ input: createReadStream(input) })) {
    const { loc, ...rest } = JSON.parse(line)
    yield { url: loc, ...rest }
  }
}

if (mode === 'read') {
  await pipeline(
    createReadStream(input),
    new sitemap.XMLToSitemapItemStream(),
    new sitemap.ObjectStreamToJSON({ lineSeparated: true }),
    createWriteStream(`${folder}/a.jsonl`),
  )
} else {
  process.chdir(folder)
  await sitemap.simpleSitemapAndIndex({
    hostname: 'https://www.example.com',
    destinationDir: './',
    sourceData: Readable.from(items()),
  })
}
