// Tests a node with Shlink's official client. Arguments: the node's URL and a token.
import assert from 'node:assert/strict';
import { ShlinkApiClient } from '@shlinkio/shlink-js-sdk';
import { ErrorType } from '@shlinkio/shlink-js-sdk/api-contract';
import { FetchHttpClient } from '@shlinkio/shlink-js-sdk/fetch';

const [baseUrl, apiKey] = process.argv.slice(2);
const shlink = new ShlinkApiClient(new FetchHttpClient(), { baseUrl, apiKey });

/**
 * @param {string} url
 * @returns {Promise<string | null>} the Location header of the response
 */
async function getLocation(url) {
  return (await fetch(url, { redirect: 'manual' })).headers.get('location');
}

assert.equal((await shlink.health()).status, 'pass');

const longUrl = 'https://example.com/a';
const created = await shlink.createShortUrl({
  longUrl, title: 'A', tags: ['x'], maxVisits: 5, validUntil: '2099-01-01T12:00:00+02:00',
  crawlable: false, findIfExists: false,
});
assert.match(created.dateCreated, /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\+00:00$/);
assert.deepEqual(created, {
  shortCode: created.shortCode, shortUrl: `${baseUrl}/${created.shortCode}`, longUrl, dateCreated: created.dateCreated,
  title: 'A', tags: ['x'], domain: null, crawlable: false, forwardQuery: true, hasRedirectRules: false,
  meta: { validSince: null, validUntil: '2099-01-01T10:00:00+00:00', maxVisits: 5 },
  visitsSummary: { total: 0, nonBots: 0, bots: 0 },
});
assert.deepEqual(await shlink.getShortUrl(created), created);

const edited = await shlink.updateShortUrl(created, {
  longUrl: 'https://example.com/b', title: null, maxVisits: null, validUntil: null, validSince: null, crawlable: false,
});
assert.deepEqual([edited.title, edited.tags, edited.meta],
  [null, ['x'], { validSince: null, validUntil: null, maxVisits: null }]);
assert.equal(await getLocation(`${created.shortUrl}?q=1`), 'https://example.com/b?q=1');
assert.equal((await shlink.updateShortUrl(created, { forwardQuery: false })).visitsSummary.total, 1);
assert.equal(await getLocation(`${created.shortUrl}?q=1`), 'https://example.com/b');

const customSlug = 'docs/start';
const aliased = await shlink.createShortUrl({ longUrl, customSlug, domain: 'go.example' });
assert.deepEqual([aliased.shortCode, aliased.domain], [customSlug, 'go.example']);
assert.deepEqual(await shlink.getShortUrl(aliased), aliased);
await assert.rejects(shlink.createShortUrl({ longUrl, customSlug, domain: 'go.example' }),
  { type: ErrorType.INVALID_SLUG, status: 400, customSlug, domain: 'go.example' });
await assert.rejects(shlink.getShortUrl({ shortCode: customSlug }),
  { type: ErrorType.INVALID_SHORTCODE, status: 404 });

await assert.rejects(shlink.createShortUrl({ longUrl: 'javascript:alert(1)' }),
  { type: ErrorType.INVALID_ARGUMENT, status: 400, invalidElements: ['longUrl'] });
await assert.rejects(shlink.createShortUrl({ longUrl, findIfExists: true }),
  { type: ErrorType.INVALID_ARGUMENT, invalidElements: ['findIfExists'] });

await shlink.deleteShortUrl(created);
await assert.rejects(shlink.getShortUrl(created),
  { type: ErrorType.INVALID_SHORTCODE, status: 404, shortCode: created.shortCode });

const unauthorizedClient = new ShlinkApiClient(new FetchHttpClient(), { baseUrl, apiKey: 'wrong' });
await assert.rejects(unauthorizedClient.getShortUrl(aliased), { type: ErrorType.INVALID_API_KEY, status: 401 });
