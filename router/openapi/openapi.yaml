# The HTTP API. The router serves this document as /-/openapi.json and renders it as /-/api, and its tests check the
# route table, the examples and every response against it.
#
# - Operations are shown by tag, in the order of this file. One without `security` needs a bearer token.
# - Descriptions may use `code` and paragraphs, and no other Markdown. A path parameter needs an example.
# - Response objects allow additional properties, so that they can gain fields. Request objects do not, and their
#   optional fields accept null and the empty value, as the router's decoder does.
# - An error that is specific to one operation refers to a generic error response and overrides its description.
openapi: '3.1.0'

info:
  title: Terse API
  version: '1'
  description: >-
    Terse shortens links and keeps pastes.


    Send a token as `Authorization: Bearer TOKEN`. It belongs to an owner and has a role: `user`, `admin` or `monitor`.
    Another owner's link or private paste is 404, as if absent.


    Bodies are read as JSON whatever their content type, unless an operation says otherwise. They are limited to 256
    KiB, and an unknown field or query parameter is rejected. In an optional field, `null` or an empty value means the
    default; in a `PATCH` it clears the field. Responses may gain fields. Times are RFC 3339. Every `GET` also takes
    `HEAD`.


    An error response is an RFC 9457 problem document that names its cause, or a page if `Accept` has `text/html`. A
    change returns 202 when it is stored but a node has not confirmed it: that node may serve the old state until
    `staleUntil`.

security: [{bearer: []}]

tags:
  - name: Links
    description: One link at a time. Users manage their own, and admins everyone's.
  - name: Many links
    description: Lists, batches, bulk changes, imports and exports.
  - name: Redirects
    description: >-
      What a short URL does. A custom domain serves only these and the health checks. A link whose `status` is 307 or
      308 also redirects `PUT`, `PATCH`, `DELETE` and every other method.
  - name: Pastes
    description: A paste is an immutable text that expires. A private one needs a token to read.
  - name: Access
    description: Tokens, limits and the audit trail.
  - name: Domains
    description: Admins manage custom domains. Users see those that they may use.
  - name: Blocklist
    description: For admins. A listed host, and all below it, is rejected as a destination, and links to it return 410.
  - name: Shards
    description: For admins. A `monitor` may see the status.
  - name: Backups
    description: For admins. During a restore, links and most of the API return 503.
  - name: Index
    description: For admins. Lists, exports and the expiry sweep find links through the index.
  - name: Short forms
    description: Thin translations for clients of simpler shorteners.
  - name: Shlink
    description: The part of Shlink's API that integrations use. The token goes in `X-Api-Key`.
  - name: Sessions
    description: >-
      How the web app signs in. Its HttpOnly cookie then stands for a token in requests from its own pages. Programs
      send a token instead.
  - name: Service
    description: Health, metrics and this description.

paths:
  # Links
  /v1/links:
    post:
      operationId: createLink
      tags: [Links]
      summary: Create a link
      parameters:
        - {$ref: '#/components/parameters/IdempotencyKey'}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/NewLink'}
            example: {url: https://example.com/autumn, alias: sale, tags: [autumn], expiresIn: 7d}
      responses:
        '201': {$ref: '#/components/responses/Link'}
        '202': {$ref: '#/components/responses/LinkUnconfirmed'}
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '408': {$ref: '#/components/responses/BodyTimeout'}
        '409':
          $ref: '#/components/responses/Error'
          description: The alias is taken, or the `Idempotency-Key` was used for another payload.
        '413': {$ref: '#/components/responses/BodyTooLarge'}
        '415': {$ref: '#/components/responses/UnsupportedEncoding'}
        '429': {$ref: '#/components/responses/RateLimited'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}
        '507': {$ref: '#/components/responses/DiskFull'}
    get:
      operationId: listLinks
      tags: [Many links]
      summary: List and search links
      parameters:
        - name: clicks
          in: query
          description: Adds each link's `clicks`.
          allowEmptyValue: true
          schema: {type: boolean}
        - {$ref: '#/components/parameters/FilterOwner'}
        - {$ref: '#/components/parameters/FilterTag'}
        - {$ref: '#/components/parameters/FilterDomain'}
        - {$ref: '#/components/parameters/FilterDestinationHost'}
        - {$ref: '#/components/parameters/FilterSearch'}
        - {$ref: '#/components/parameters/PageLimit'}
        - {$ref: '#/components/parameters/Cursor'}
      responses:
        '200':
          description: A page.
          content:
            application/json:
              schema:
                type: object
                properties:
                  links: {description: Newest first., type: array, items: {$ref: '#/components/schemas/Link'}}
                  next:
                    description: The `cursor` of the next page. Continue until it is absent, even after an empty page.
                    type: string
                required: [links]
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}

  /v1/links/{key}:
    get:
      operationId: getLink
      tags: [Links]
      summary: Read a link
      description: An expired link can still be read.
      parameters:
        - {$ref: '#/components/parameters/LinkKey'}
        - {$ref: '#/components/parameters/LinkDomain'}
      responses:
        '200': {$ref: '#/components/responses/Link'}
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/LinkNotFound'}
        '410': {$ref: '#/components/responses/LinkDeleted'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}
    patch:
      operationId: editLink
      tags: [Links]
      summary: Edit a link
      description: After a 200, no node serves the old value.
      parameters:
        - {$ref: '#/components/parameters/LinkKey'}
        - {$ref: '#/components/parameters/LinkDomain'}
        - {$ref: '#/components/parameters/IfMatch'}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/LinkPatch'}
            example: {url: https://example.com/winter, expiresAt: null}
      responses:
        '200': {$ref: '#/components/responses/Link'}
        '202': {$ref: '#/components/responses/LinkUnconfirmed'}
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/LinkNotFound'}
        '408': {$ref: '#/components/responses/BodyTimeout'}
        '410': {$ref: '#/components/responses/LinkDeleted'}
        '412': {$ref: '#/components/responses/VersionMismatch'}
        '413': {$ref: '#/components/responses/BodyTooLarge'}
        '415': {$ref: '#/components/responses/UnsupportedEncoding'}
        '429': {$ref: '#/components/responses/RetryableError', description: Too many passwords are being hashed.}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}
        '507': {$ref: '#/components/responses/DiskFull'}
    delete:
      operationId: deleteLink
      tags: [Links]
      summary: Delete a link
      description: Repeating this is harmless. The key never goes to another owner.
      parameters:
        - {$ref: '#/components/parameters/LinkKey'}
        - {$ref: '#/components/parameters/LinkDomain'}
        - {$ref: '#/components/parameters/IfMatch'}
      responses:
        '202': {$ref: '#/components/responses/Unconfirmed'}
        '204': {description: No node serves it any more.}
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/LinkNotFound'}
        '412': {$ref: '#/components/responses/VersionMismatch'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}
        '507': {$ref: '#/components/responses/DiskFull'}

  /v1/links/{key}/stats:
    get:
      operationId: getLinkStats
      tags: [Links]
      summary: Count a link's clicks
      parameters:
        - {$ref: '#/components/parameters/LinkKey'}
        - {$ref: '#/components/parameters/LinkDomain'}
      responses:
        '200':
          description: The counts.
          content:
            application/json: {schema: {$ref: '#/components/schemas/Stats'}}
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/LinkNotFound'}
        '410': {$ref: '#/components/responses/LinkDeleted'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}

  /v1/links/{key}/qr:
    get:
      operationId: getLinkQR
      tags: [Links]
      summary: Render a QR code
      parameters:
        - {$ref: '#/components/parameters/LinkKey'}
        - {$ref: '#/components/parameters/LinkDomain'}
        - name: format
          in: query
          description: The default is `svg`.
          allowEmptyValue: true
          schema: {type: string, enum: [svg, png]}
      responses:
        '200':
          description: The short URL as a QR code.
          content:
            image/png: {}
            image/svg+xml: {schema: {type: string}}
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/LinkNotFound'}
        '410': {$ref: '#/components/responses/LinkDeleted'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}

  # Many links
  /v1/links/batch:
    post:
      operationId: createLinks
      tags: [Many links]
      summary: Create a batch of links
      description: >-
        One link can fail without the others. A replay under the same `Idempotency-Key` finishes those that had failed.
      parameters:
        - {$ref: '#/components/parameters/IdempotencyKey'}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                links:
                  description: The links to create.
                  type: array
                  maxItems: 1000
                  items: {$ref: '#/components/schemas/NewLink'}
              required: [links]
              additionalProperties: false
            example: {links: [{url: https://example.com/a}, {url: https://example.com/b, alias: b}]}
      responses:
        '200':
          description: A result for each link.
          content:
            application/json:
              schema:
                type: object
                properties:
                  results:
                    description: In the order of the request.
                    type: array
                    items: {$ref: '#/components/schemas/BatchResult'}
                required: [results]
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '408': {$ref: '#/components/responses/BodyTimeout'}
        '409': {$ref: '#/components/responses/IdempotencyKeyReused'}
        '413': {$ref: '#/components/responses/BatchTooLarge'}
        '415': {$ref: '#/components/responses/UnsupportedEncoding'}
        '429': {$ref: '#/components/responses/RateLimited'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}
        '507': {$ref: '#/components/responses/DiskFull'}

  /v1/links/bulk:
    post:
      operationId: changeLinks
      tags: [Many links]
      summary: Change or delete many links
      description: Each request does one page. Repeat it with `cursor` until there is no `next`.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/BulkChange'}
            example: {filter: {destinationHost: old.example}, toHost: new.example, dryRun: true}
      responses:
        '200':
          description: The page is done.
          content:
            application/json: {schema: {$ref: '#/components/schemas/BulkResult'}}
        '202':
          description: Stored, but not confirmed by every node. Repeat the request to wait again.
          content:
            application/json:
              schema: {allOf: [{$ref: '#/components/schemas/BulkResult'}, {$ref: '#/components/schemas/Unconfirmed'}]}
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '408': {$ref: '#/components/responses/BodyTimeout'}
        '413': {$ref: '#/components/responses/BodyTooLarge'}
        '415': {$ref: '#/components/responses/UnsupportedEncoding'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}
        '507': {$ref: '#/components/responses/DiskFull'}

  /v1/import:
    post:
      operationId: importLinks
      tags: [Many links]
      summary: Import links
      description: Keeps keys, dates and click counts. Sending a batch again is harmless.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                links:
                  description: The entries.
                  type: array
                  maxItems: 1000
                  items: {$ref: '#/components/schemas/Entry'}
                update: {description: Lets an entry change its owner's existing link., type: [boolean, 'null']}
                dryRun: {description: 'Reports what would happen, and writes nothing.', type: [boolean, 'null']}
                verify:
                  description: Only checks that a visit would get the response that each entry specifies.
                  type: [boolean, 'null']
              required: [links]
              additionalProperties: false
            example: {links: [{key: docs, url: https://example.com/docs, clicks: 41}]}
      responses:
        '200':
          description: A result for each link.
          content:
            application/json:
              schema:
                type: object
                properties:
                  results:
                    description: In the order of the request.
                    type: array
                    items: {$ref: '#/components/schemas/ImportResult'}
                required: [results]
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '408': {$ref: '#/components/responses/BodyTimeout'}
        '413': {$ref: '#/components/responses/BatchTooLarge'}
        '415': {$ref: '#/components/responses/UnsupportedEncoding'}
        '429': {$ref: '#/components/responses/RateLimited'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}
        '507': {$ref: '#/components/responses/DiskFull'}

  /v1/export:
    get:
      operationId: exportLinks
      tags: [Many links]
      summary: Export links
      parameters:
        - {$ref: '#/components/parameters/FilterOwner'}
        - {$ref: '#/components/parameters/FilterTag'}
        - {$ref: '#/components/parameters/FilterDomain'}
        - {$ref: '#/components/parameters/FilterDestinationHost'}
        - {$ref: '#/components/parameters/FilterSearch'}
        - {$ref: '#/components/parameters/PageLimit'}
        - {$ref: '#/components/parameters/Cursor'}
      responses:
        '200':
          description: A page.
          content:
            application/json:
              schema:
                type: object
                properties:
                  links:
                    description: >-
                      As an import takes them. Deleted keys come last, unless a filter but `owner` or `domain` is set.
                    type: array
                    items: {$ref: '#/components/schemas/Entry'}
                  next:
                    description: The `cursor` of the next page. Continue until it is absent, even after an empty page.
                    type: string
                required: [links]
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}

  # Redirects
  /{key}:
    get:
      operationId: visit
      tags: [Redirects]
      summary: Follow a link
      description: >-
        Counts a click, unless the method is `HEAD`. A token is needed for a link whose `visibility` is `token`, and for
        all links under `links.require_token`. A browser may keep a permanent redirect for 90 seconds, and no other.
      security: [{}, {bearer: []}]
      parameters:
        - {$ref: '#/components/parameters/VisitedKey'}
        - {$ref: '#/components/parameters/Password'}
        - {$ref: '#/components/parameters/VisitRetryKey'}
      responses:
        '200':
          description: >-
            A page with a button, which spends no use of a protected link: to a `HEAD`, a prefetch or an agent that is
            neither a browser nor an HTTP tool, and to a browser if `maxClicks` is 1.
          content:
            text/html: {schema: {type: string}}
        '301':
          description: The link's `status` is 301.
          headers:
            Location: {description: Where to go., required: true, schema: {type: string}}
        '302': {$ref: '#/components/responses/Redirect'}
        '307': {$ref: '#/components/responses/TemporaryRedirect'}
        '308': {$ref: '#/components/responses/PermanentRedirect'}
        '400': {$ref: '#/components/responses/Error', description: '`Idempotency-Key` is too short or too long.'}
        '401': {$ref: '#/components/responses/InvalidCredentials'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/KeyNotFound'}
        '410': {$ref: '#/components/responses/LinkGone'}
        '429': {$ref: '#/components/responses/PasswordAttemptsLimited'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}
        '507': {$ref: '#/components/responses/Error', description: The disk is too full to record a use.}
    post:
      operationId: unlock
      tags: [Redirects]
      summary: Open a protected link
      description: >-
        A link whose `status` is 307 or 308 redirects any `POST` with that status, unless the body holds the link's
        password or is the form of its page.
      security: [{}, {bearer: []}]
      parameters:
        - {$ref: '#/components/parameters/VisitedKey'}
        - {$ref: '#/components/parameters/Password'}
        - {$ref: '#/components/parameters/VisitRetryKey'}
      requestBody: {$ref: '#/components/requestBodies/Password'}
      responses:
        '302': {$ref: '#/components/responses/Redirect'}
        '303':
          description: The visitor is admitted.
          headers:
            Location: {description: Where to go., required: true, schema: {type: string}}
        '307': {$ref: '#/components/responses/TemporaryRedirect'}
        '308': {$ref: '#/components/responses/PermanentRedirect'}
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidCredentials'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/KeyNotFound'}
        '405':
          $ref: '#/components/responses/MethodError'
          description: The link is not protected, and its `status` is 301 or 302.
        '408': {$ref: '#/components/responses/BodyTimeout'}
        '410': {$ref: '#/components/responses/LinkGone'}
        '413': {$ref: '#/components/responses/BodyTooLarge'}
        '415': {$ref: '#/components/responses/UnsupportedEncoding'}
        '429': {$ref: '#/components/responses/PasswordAttemptsLimited'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}
        '507': {$ref: '#/components/responses/DiskFull'}

  # Pastes
  /pastes:
    post:
      operationId: createPaste
      tags: [Pastes]
      summary: Create a paste
      description: >-
        With `Content-Type: application/json`, the text and the options are in the body, and the query takes none. With
        `multipart/form-data`, one part named `text` or `file` is the text, and options are parts before or after it.
        With any other type, the body is the text and the options are in the query, where an unknown one is rejected.


        By default a paste has up to 32 MiB and lasts 30 days, or up to a year if asked.
      parameters:
        - {$ref: '#/components/parameters/PasteVisibility'}
        - {$ref: '#/components/parameters/PasteTitle'}
        - {$ref: '#/components/parameters/PasteLanguage'}
        - {$ref: '#/components/parameters/PasteBurn'}
        - {$ref: '#/components/parameters/PasteExpiresAt'}
        - {$ref: '#/components/parameters/PasteExpiresIn'}
        - {$ref: '#/components/parameters/PasteSHA256'}
        - {$ref: '#/components/parameters/PasteRequestKey'}
        - {$ref: '#/components/parameters/PasteRaw'}
        - {$ref: '#/components/parameters/Password'}
        - {$ref: '#/components/parameters/IdempotencyKey'}
      requestBody: {$ref: '#/components/requestBodies/NewPaste'}
      responses:
        '201': {$ref: '#/components/responses/PasteCreated'}
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/PasteForbidden'}
        '408': {$ref: '#/components/responses/BodyTimeout'}
        '409': {$ref: '#/components/responses/IdempotencyKeyReused'}
        '413': {$ref: '#/components/responses/PasteTooLarge'}
        '415': {$ref: '#/components/responses/UnsupportedPasteBody'}
        '429': {$ref: '#/components/responses/RateLimited'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}
        '507': {$ref: '#/components/responses/DiskFull'}
    put:
      operationId: putPaste
      tags: [Pastes]
      summary: Create a paste with PUT
      description: The same as `POST /pastes`, for `curl -T`. Each request creates a new paste.
      parameters:
        - {$ref: '#/components/parameters/PasteVisibility'}
        - {$ref: '#/components/parameters/PasteTitle'}
        - {$ref: '#/components/parameters/PasteLanguage'}
        - {$ref: '#/components/parameters/PasteBurn'}
        - {$ref: '#/components/parameters/PasteExpiresAt'}
        - {$ref: '#/components/parameters/PasteExpiresIn'}
        - {$ref: '#/components/parameters/PasteSHA256'}
        - {$ref: '#/components/parameters/PasteRequestKey'}
        - {$ref: '#/components/parameters/PasteRaw'}
        - {$ref: '#/components/parameters/Password'}
        - {$ref: '#/components/parameters/IdempotencyKey'}
      requestBody: {$ref: '#/components/requestBodies/NewPaste'}
      responses:
        '201': {$ref: '#/components/responses/PasteCreated'}
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/PasteForbidden'}
        '408': {$ref: '#/components/responses/BodyTimeout'}
        '409': {$ref: '#/components/responses/IdempotencyKeyReused'}
        '413': {$ref: '#/components/responses/PasteTooLarge'}
        '415': {$ref: '#/components/responses/UnsupportedPasteBody'}
        '429': {$ref: '#/components/responses/RateLimited'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}
        '507': {$ref: '#/components/responses/DiskFull'}
    get:
      operationId: listPastes
      tags: [Pastes]
      summary: List pastes
      parameters:
        - name: owner
          in: query
          description: The caller by default. Admins may name another owner.
          allowEmptyValue: true
          schema: {type: string}
        - {$ref: '#/components/parameters/PageLimit'}
        - {$ref: '#/components/parameters/Cursor'}
      responses:
        '200':
          description: A page.
          content:
            application/json:
              schema:
                type: object
                properties:
                  pastes: {description: Newest first., type: array, items: {$ref: '#/components/schemas/Paste'}}
                  next:
                    description: The `cursor` of the next page. Continue until it is absent, even after an empty page.
                    type: string
                required: [pastes]
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}

  /pastes/{id}:
    put:
      operationId: putNamedPaste
      tags: [Pastes]
      summary: Create a paste from a file
      description: The same as `POST /pastes`, for `curl -T`. Each request creates a new paste.
      parameters:
        - {$ref: '#/components/parameters/PasteVisibility'}
        - {$ref: '#/components/parameters/PasteTitle'}
        - {$ref: '#/components/parameters/PasteLanguage'}
        - {$ref: '#/components/parameters/PasteBurn'}
        - {$ref: '#/components/parameters/PasteExpiresAt'}
        - {$ref: '#/components/parameters/PasteExpiresIn'}
        - {$ref: '#/components/parameters/PasteSHA256'}
        - {$ref: '#/components/parameters/PasteRequestKey'}
        - {$ref: '#/components/parameters/PasteRaw'}
        - {$ref: '#/components/parameters/Password'}
        - {$ref: '#/components/parameters/IdempotencyKey'}
        - name: id
          in: path
          description: A file name, which is the default title. The paste gets a random ID.
          required: true
          schema: {type: string, examples: [notes.txt]}
      requestBody: {$ref: '#/components/requestBodies/NewPaste'}
      responses:
        '201': {$ref: '#/components/responses/PasteCreated'}
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/PasteForbidden'}
        '408': {$ref: '#/components/responses/BodyTimeout'}
        '409': {$ref: '#/components/responses/IdempotencyKeyReused'}
        '413': {$ref: '#/components/responses/PasteTooLarge'}
        '415': {$ref: '#/components/responses/UnsupportedPasteBody'}
        '429': {$ref: '#/components/responses/RateLimited'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}
        '507': {$ref: '#/components/responses/DiskFull'}
    get:
      operationId: getPaste
      tags: [Pastes]
      summary: Read a paste
      security: [{}, {bearer: []}]
      parameters:
        - {$ref: '#/components/parameters/PasteID'}
        - name: If-None-Match
          in: header
          description: The `ETag` of a copy.
          schema: {type: string}
        - name: Range
          in: header
          description: One range of bytes. Several get the whole.
          schema: {type: string}
        - name: If-Range
          in: header
          description: The `ETag` that `Range` is for.
          schema: {type: string}
      responses:
        '200':
          description: The text, byte for byte.
          headers:
            ETag: {description: "The text's SHA-256, in quotes.", required: true, schema: {type: string}}
          content:
            text/plain: {schema: {type: string}}
        '206':
          description: The range.
          headers:
            Content-Range: {description: Which bytes these are., required: true, schema: {type: string}}
            ETag: {description: "The text's SHA-256, in quotes.", required: true, schema: {type: string}}
          content:
            text/plain: {schema: {type: string}}
        '303':
          description: A browser is sent to the form of a burn or password paste.
          headers:
            Location: {description: The paste's page., required: true, schema: {type: string}}
        '304':
          description: The copy is current.
          headers:
            ETag: {description: "The text's SHA-256, in quotes.", required: true, schema: {type: string}}
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403':
          $ref: '#/components/responses/Error'
          description: It is a burn or password paste, which no `GET` shows.
        '404': {$ref: '#/components/responses/PasteNotFound'}
        '410': {$ref: '#/components/responses/PasteGone'}
        '416': {$ref: '#/components/responses/RangeError', description: The range lies outside the text.}
        '429': {$ref: '#/components/responses/PasteReadLimited'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}
    delete:
      operationId: deletePaste
      tags: [Pastes]
      summary: Delete a paste
      description: Repeating this is harmless.
      parameters:
        - {$ref: '#/components/parameters/PasteID'}
      responses:
        '204': {description: Every new read gets 410.}
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/Error', description: "There is no such paste, or it is another owner's."}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}
        '507': {$ref: '#/components/responses/DiskFull'}

  /pastes/{id}/reveal:
    post:
      operationId: revealPaste
      tags: [Pastes]
      summary: Reveal a burn or password paste
      description: At most one reader gets a burn paste. A wrong password burns nothing.
      security: [{}, {bearer: []}]
      parameters:
        - {$ref: '#/components/parameters/PasteID'}
        - {$ref: '#/components/parameters/Password'}
        - {$ref: '#/components/parameters/RevealRetryKey'}
      requestBody: {$ref: '#/components/requestBodies/Password'}
      responses:
        '200':
          description: The text, byte for byte.
          content:
            text/plain: {schema: {type: string}}
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidCredentials'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/PasteNotFound'}
        '408': {$ref: '#/components/responses/BodyTimeout'}
        '410': {$ref: '#/components/responses/PasteGone'}
        '413': {$ref: '#/components/responses/BodyTooLarge'}
        '415': {$ref: '#/components/responses/UnsupportedEncoding'}
        '429': {$ref: '#/components/responses/PasteReadLimited'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}
        '507': {$ref: '#/components/responses/DiskFull'}

  /pastes/{id}/view:
    get:
      operationId: viewPaste
      tags: [Pastes]
      summary: Show a paste's page
      security: [{}, {bearer: []}]
      parameters:
        - {$ref: '#/components/parameters/PasteID'}
      responses:
        '200':
          description: The page, or the form of a burn or password paste.
          content:
            text/html: {schema: {type: string}}
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/PasteNotFound'}
        '410': {$ref: '#/components/responses/PasteGone'}
        '429': {$ref: '#/components/responses/PasteReadLimited'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}
    post:
      operationId: viewRevealedPaste
      tags: [Pastes]
      summary: Reveal a paste as a page
      security: [{}, {bearer: []}]
      parameters:
        - {$ref: '#/components/parameters/PasteID'}
        - {$ref: '#/components/parameters/Password'}
        - {$ref: '#/components/parameters/RevealRetryKey'}
      requestBody: {$ref: '#/components/requestBodies/Password'}
      responses:
        '200':
          description: The page, or the text itself if a page cannot hold it all.
          content:
            text/html: {schema: {type: string}}
            text/plain: {schema: {type: string}}
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidCredentials'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/PasteNotFound'}
        '408': {$ref: '#/components/responses/BodyTimeout'}
        '410': {$ref: '#/components/responses/PasteGone'}
        '413': {$ref: '#/components/responses/BodyTooLarge'}
        '415': {$ref: '#/components/responses/UnsupportedEncoding'}
        '429': {$ref: '#/components/responses/PasteReadLimited'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}
        '507': {$ref: '#/components/responses/DiskFull'}

  # Access
  /v1/me:
    get:
      operationId: getMe
      tags: [Access]
      summary: Identify the caller
      responses:
        '200':
          description: The caller.
          content:
            application/json:
              schema:
                type: object
                properties:
                  owner: {description: The token's owner., type: string}
                  role:
                    description: >-
                      A `user` manages its own, an `admin` everything, and a `monitor` reads metrics and status.
                    type: string
                    enum: [user, admin, monitor]
                required: [owner, role]
                examples: [{owner: ada, role: user}]
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}

  /v1/tokens:
    post:
      operationId: createToken
      tags: [Access]
      summary: Create a token
      description: For admins. The default role is `user`.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                owner:
                  description: The token's owner.
                  type: string
                  pattern: ^[A-Za-z0-9][A-Za-z0-9._@+:=-]{0,199}$
                role:
                  description: >-
                    A `user` manages its own, an `admin` everything, and a `monitor` reads metrics and status.
                  type: [string, 'null']
                  enum: [user, admin, monitor, '', null]
                name: {description: A note of up to 200 bytes., type: [string, 'null']}
                expiresAt: {description: When it expires., type: [string, 'null'], format: date-time}
                expiresIn:
                  description: 'Instead of `expiresAt`: a duration such as `90m`, `7d` or `1d12h`.'
                  type: [string, 'null']
              required: [owner]
              additionalProperties: false
            example: {owner: ada, name: laptop, expiresIn: 90d}
      responses:
        '201':
          description: It works on every node at once.
          content:
            application/json:
              schema:
                allOf:
                  - {$ref: '#/components/schemas/Token'}
                  - type: object
                    properties:
                      token: {description: The secret. It is shown this once., type: string}
                    required: [token]
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/AdminRequired'}
        '408': {$ref: '#/components/responses/BodyTimeout'}
        '409': {$ref: '#/components/responses/Error', description: 'There are 10,000 tokens already.'}
        '413': {$ref: '#/components/responses/BodyTooLarge'}
        '415': {$ref: '#/components/responses/UnsupportedEncoding'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}
        '507': {$ref: '#/components/responses/DiskFull'}
    get:
      operationId: listTokens
      tags: [Access]
      summary: List tokens
      description: For admins.
      responses:
        '200':
          description: Those that are not revoked.
          content:
            application/json:
              schema:
                type: object
                properties:
                  tokens: {description: Newest first., type: array, items: {$ref: '#/components/schemas/Token'}}
                required: [tokens]
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/AdminRequired'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}

  /v1/tokens/{id}:
    delete:
      operationId: revokeToken
      tags: [Access]
      summary: Revoke a token
      description: For admins, and for that token itself.
      parameters:
        - name: id
          in: path
          description: The token's `id`.
          required: true
          schema: {type: string, examples: [k3x7q2m5n4p6]}
      responses:
        '202': {$ref: '#/components/responses/Unconfirmed'}
        '204': {description: No node accepts it any more.}
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/Error', description: No token has that id.}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}
        '507': {$ref: '#/components/responses/DiskFull'}

  /v1/owners/{owner}:
    get:
      operationId: getLimits
      tags: [Access]
      summary: Read an owner's limits
      description: For admins, and for that owner.
      parameters:
        - {$ref: '#/components/parameters/Owner'}
      responses:
        '200': {$ref: '#/components/responses/Limits'}
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}
    patch:
      operationId: editLimits
      tags: [Access]
      summary: Change an owner's limits
      description: For admins.
      parameters:
        - {$ref: '#/components/parameters/Owner'}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/LimitsPatch'}
            example: {linksPerSecond: 2000, pasteBytes: 20GiB}
      responses:
        '200': {$ref: '#/components/responses/Limits'}
        '202':
          description: Stored, but not confirmed by every node. Repeat the request to wait again.
          content:
            application/json:
              schema: {allOf: [{$ref: '#/components/schemas/Limits'}, {$ref: '#/components/schemas/Unconfirmed'}]}
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/AdminRequired'}
        '408': {$ref: '#/components/responses/BodyTimeout'}
        '413': {$ref: '#/components/responses/BodyTooLarge'}
        '415': {$ref: '#/components/responses/UnsupportedEncoding'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}
        '507': {$ref: '#/components/responses/DiskFull'}

  /v1/audit:
    get:
      operationId: listEvents
      tags: [Access]
      summary: Read the audit trail
      description: For admins.
      parameters:
        - name: actor
          in: query
          description: Only changes made by this owner.
          allowEmptyValue: true
          schema: {type: string}
        - name: action
          in: query
          description: 'An action such as `token.revoke`, or all of one kind: `token`.'
          allowEmptyValue: true
          schema: {type: string}
        - name: target
          in: query
          description: Only changes to this link, paste, token or owner.
          allowEmptyValue: true
          schema: {type: string}
        - {$ref: '#/components/parameters/PageLimit'}
        - {$ref: '#/components/parameters/Cursor'}
      responses:
        '200':
          description: A page.
          content:
            application/json:
              schema:
                type: object
                properties:
                  events: {description: Newest first., type: array, items: {$ref: '#/components/schemas/Event'}}
                  next:
                    description: The `cursor` of the next page. Continue until it is absent, even after an empty page.
                    type: string
                required: [events]
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/AdminRequired'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}

  # Domains
  /v1/domains:
    get:
      operationId: listDomains
      tags: [Domains]
      summary: List domains
      responses:
        '200':
          description: The domains.
          content:
            application/json:
              schema:
                type: object
                properties:
                  domains:
                    description: Those that the caller may use.
                    type: array
                    items: {$ref: '#/components/schemas/Domain'}
                required: [domains]
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}
    post:
      operationId: addDomain
      tags: [Domains]
      summary: Add a domain
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                host: {description: Its name. Letter case and port are ignored., type: string}
                owners:
                  description: Who may create links on it, besides admins. `*` is everyone.
                  type: [array, 'null']
                  items: {type: [string, 'null']}
                rootUrl: {description: Where `/` leads., type: [string, 'null']}
                notFoundUrl: {description: Where unknown keys lead., type: [string, 'null']}
                fallbackUrl:
                  description: >-
                    An older service, which gets unknown keys with their path and query, ahead of `notFoundUrl`.
                  type: [string, 'null']
              required: [host]
              additionalProperties: false
            example: {host: go.example.com, owners: [marketing]}
      responses:
        '201': {$ref: '#/components/responses/Domain'}
        '202': {$ref: '#/components/responses/DomainUnconfirmed'}
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/AdminRequired'}
        '408': {$ref: '#/components/responses/BodyTimeout'}
        '409':
          $ref: '#/components/responses/Error'
          description: It is served already, or is the host that this request came to.
        '413': {$ref: '#/components/responses/BodyTooLarge'}
        '415': {$ref: '#/components/responses/UnsupportedEncoding'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}
        '507': {$ref: '#/components/responses/DiskFull'}

  /v1/domains/{host}:
    get:
      operationId: getDomain
      tags: [Domains]
      summary: Read a domain
      parameters:
        - {$ref: '#/components/parameters/DomainHost'}
      responses:
        '200': {$ref: '#/components/responses/Domain'}
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/DomainNotFound'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}
    patch:
      operationId: editDomain
      tags: [Domains]
      summary: Edit a domain
      description: The default domain takes only `notFoundUrl` and `fallbackUrl`.
      parameters:
        - {$ref: '#/components/parameters/DomainHost'}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                owners:
                  description: Who may create links on it, besides admins. `*` is everyone.
                  type: [array, 'null']
                  items: {type: [string, 'null']}
                rootUrl: {description: Where `/` leads., type: [string, 'null']}
                notFoundUrl: {description: Where unknown keys lead., type: [string, 'null']}
                fallbackUrl:
                  description: >-
                    An older service, which gets unknown keys with their path and query, ahead of `notFoundUrl`.
                  type: [string, 'null']
              additionalProperties: false
            example: {rootUrl: https://example.com/}
      responses:
        '200': {$ref: '#/components/responses/Domain'}
        '202': {$ref: '#/components/responses/DomainUnconfirmed'}
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/AdminRequired'}
        '404': {$ref: '#/components/responses/DomainNotFound'}
        '408': {$ref: '#/components/responses/BodyTimeout'}
        '413': {$ref: '#/components/responses/BodyTooLarge'}
        '415': {$ref: '#/components/responses/UnsupportedEncoding'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}
        '507': {$ref: '#/components/responses/DiskFull'}
    delete:
      operationId: removeDomain
      tags: [Domains]
      summary: Remove a domain
      description: Its links return 404, and return if it is added again.
      parameters:
        - {$ref: '#/components/parameters/DomainHost'}
      responses:
        '202': {$ref: '#/components/responses/Unconfirmed'}
        '204': {description: No node serves it.}
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/AdminRequired'}
        '404': {$ref: '#/components/responses/DomainNotFound'}
        '409': {$ref: '#/components/responses/Error', description: It is the default domain.}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}
        '507': {$ref: '#/components/responses/DiskFull'}

  # Blocklist
  /v1/blocklist:
    get:
      operationId: listBlocklists
      tags: [Blocklist]
      summary: Describe the lists
      responses:
        '200':
          description: The lists.
          content:
            application/json:
              schema:
                type: object
                properties:
                  lists: {description: All of them., type: array, items: {$ref: '#/components/schemas/HostList'}}
                required: [lists]
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}

  /v1/blocklist/{name}:
    put:
      operationId: loadBlocklist
      tags: [Blocklist]
      summary: Replace a list with a feed
      parameters:
        - {$ref: '#/components/parameters/BlocklistName'}
      requestBody:
        description: 'Hosts, a hosts file or Adblock host rules: up to 2,000,000 hosts in 128 MiB.'
        required: true
        content:
          text/plain: {schema: {type: string}, example: bad.example}
      responses:
        '200':
          description: The list.
          content:
            application/json:
              schema:
                allOf:
                  - {$ref: '#/components/schemas/HostList'}
                  - type: object
                    properties:
                      skipped:
                        description: How many lines named no host, or a private suffix.
                        type: integer
                        format: int64
                        minimum: 0
                      skippedLines: {description: The numbers of the first few., type: array, items: {type: integer}}
                      skippedSuffixCount:
                        description: How many entries were private suffixes, such as `github.io`.
                        type: integer
                        format: int64
                        minimum: 0
                      skippedSuffixes:
                        description: The first 100 distinct ones. Only a patch can block them.
                        type: array
                        items: {type: string}
        '202':
          description: Stored, but not confirmed by every node. Repeat the request to wait again.
          content:
            application/json:
              schema:
                allOf:
                  - allOf:
                      - {$ref: '#/components/schemas/HostList'}
                      - type: object
                        properties:
                          skipped:
                            description: How many lines named no host, or a private suffix.
                            type: integer
                            format: int64
                            minimum: 0
                          skippedLines:
                            description: The numbers of the first few.
                            type: array
                            items: {type: integer}
                          skippedSuffixCount:
                            description: How many entries were private suffixes, such as `github.io`.
                            type: integer
                            format: int64
                            minimum: 0
                          skippedSuffixes:
                            description: The first 100 distinct ones. Only a patch can block them.
                            type: array
                            items: {type: string}
                  - {$ref: '#/components/schemas/Unconfirmed'}
        '400':
          $ref: '#/components/responses/Error'
          description: The name is invalid, or the feed has too few hosts to be one.
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '408': {$ref: '#/components/responses/BodyTimeout'}
        '413': {$ref: '#/components/responses/BodyTooLarge'}
        '415': {$ref: '#/components/responses/UnsupportedEncoding'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}
        '507': {$ref: '#/components/responses/DiskFull'}
    get:
      operationId: getBlocklist
      tags: [Blocklist]
      summary: Read a list
      parameters:
        - {$ref: '#/components/parameters/BlocklistName'}
      responses:
        '200':
          description: Its hosts, one to a line.
          content:
            text/plain: {schema: {type: string}}
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/BlocklistNotFound'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}
    patch:
      operationId: editBlocklist
      tags: [Blocklist]
      summary: Add and remove hosts
      parameters:
        - {$ref: '#/components/parameters/BlocklistName'}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                add: {description: Hosts to block., type: [array, 'null'], items: {type: [string, 'null']}}
                remove: {description: Hosts to allow again., type: [array, 'null'], items: {type: [string, 'null']}}
              additionalProperties: false
            example: {add: [worse.example]}
      responses:
        '200':
          description: The list, which is created if it is absent.
          content:
            application/json: {schema: {$ref: '#/components/schemas/HostList'}}
        '202':
          description: Stored, but not confirmed by every node. Repeat the request to wait again.
          content:
            application/json:
              schema: {allOf: [{$ref: '#/components/schemas/HostList'}, {$ref: '#/components/schemas/Unconfirmed'}]}
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '408': {$ref: '#/components/responses/BodyTimeout'}
        '413': {$ref: '#/components/responses/BodyTooLarge'}
        '415': {$ref: '#/components/responses/UnsupportedEncoding'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}
        '507': {$ref: '#/components/responses/DiskFull'}
    delete:
      operationId: removeBlocklist
      tags: [Blocklist]
      summary: Remove a list
      parameters:
        - {$ref: '#/components/parameters/BlocklistName'}
      responses:
        '202': {$ref: '#/components/responses/Unconfirmed'}
        '204': {description: Its hosts are allowed again.}
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/BlocklistNotFound'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}
        '507': {$ref: '#/components/responses/DiskFull'}

  # Shards
  /v1/shards:
    get:
      operationId: getShards
      tags: [Shards]
      summary: Show the ring and the nodes
      responses:
        '200':
          description: The status.
          content:
            application/json: {schema: {$ref: '#/components/schemas/Cluster'}}
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}

  /v1/shards/plan:
    post:
      operationId: planMove
      tags: [Shards]
      summary: Plan a move
      description: Connects to the shards to check them, and changes nothing.
      requestBody: {$ref: '#/components/requestBodies/ShardList'}
      responses:
        '200': {$ref: '#/components/responses/Plan'}
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '408': {$ref: '#/components/responses/BodyTimeout'}
        '409': {$ref: '#/components/responses/MoveConflict'}
        '413': {$ref: '#/components/responses/BodyTooLarge'}
        '415': {$ref: '#/components/responses/UnsupportedEncoding'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}
        '507': {$ref: '#/components/responses/DiskFull'}

  /v1/shards/apply:
    post:
      operationId: applyMove
      tags: [Shards]
      summary: Begin a move
      description: Responds at once, and the nodes do the work. For a move that is in progress, only the rate changes.
      requestBody: {$ref: '#/components/requestBodies/ShardList'}
      responses:
        '200': {$ref: '#/components/responses/Plan'}
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '408': {$ref: '#/components/responses/BodyTimeout'}
        '409': {$ref: '#/components/responses/MoveConflict'}
        '413': {$ref: '#/components/responses/BodyTooLarge'}
        '415': {$ref: '#/components/responses/UnsupportedEncoding'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}
        '507': {$ref: '#/components/responses/DiskFull'}

  /v1/shards/cancel:
    post:
      operationId: cancelMove
      tags: [Shards]
      summary: Cancel a move
      responses:
        '204': {description: It is cancelled.}
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '409': {$ref: '#/components/responses/Error', description: 'There is no move, or it has begun to copy.'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}
        '507': {$ref: '#/components/responses/DiskFull'}

  /v1/shards/forget:
    post:
      operationId: forgetNode
      tags: [Shards]
      summary: Forget a dead node
      description: Changes and moves stop waiting for it.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                node: {description: The node's name., type: string}
              required: [node]
              additionalProperties: false
            example: {node: edge-2/0.0.0.0:8080}
      responses:
        '204': {description: It is forgotten.}
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/Error', description: The cluster has no such node.}
        '408': {$ref: '#/components/responses/BodyTimeout'}
        '409': {$ref: '#/components/responses/Error', description: It is alive.}
        '413': {$ref: '#/components/responses/BodyTooLarge'}
        '415': {$ref: '#/components/responses/UnsupportedEncoding'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}
        '507': {$ref: '#/components/responses/DiskFull'}

  # Backups
  /v1/backup:
    post:
      operationId: backUp
      tags: [Backups]
      summary: Back up everything
      description: >-
        Streams while the service runs. A failure midway aborts the response, and a restore rejects that file.
      responses:
        '200':
          description: The backup.
          content:
            application/octet-stream: {}
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '409':
          $ref: '#/components/responses/Error'
          description: A move, a restore or another backup is in progress, or a node is unresponsive.
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}
        '507': {$ref: '#/components/responses/DiskFull'}

  /v1/restore:
    post:
      operationId: restore
      tags: [Backups]
      summary: Restore a backup into an empty service
      parameters:
        - name: oneTimePastes
          in: query
          description: Also restores burn pastes, which may have been read since the backup.
          allowEmptyValue: true
          schema: {type: boolean}
        - name: oneTimeLinks
          in: query
          description: Keeps links with `maxClicks` 1 open, which may have been used since.
          allowEmptyValue: true
          schema: {type: boolean}
      requestBody:
        description: A backup, of any size.
        required: true
        content:
          application/octet-stream: {}
      responses:
        '200':
          description: It is restored.
          content:
            application/json: {schema: {$ref: '#/components/schemas/Backup'}}
        '202':
          description: Stored, but not confirmed by every node. Repeat the request to wait again.
          content:
            application/json:
              schema: {allOf: [{$ref: '#/components/schemas/Backup'}, {$ref: '#/components/schemas/Unconfirmed'}]}
        '400': {$ref: '#/components/responses/Error', description: 'It is not a backup, or is truncated or damaged.'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '408': {$ref: '#/components/responses/BodyTimeout'}
        '409':
          $ref: '#/components/responses/Error'
          description: >-
            The service is not empty, is busy with a move or a backup, or has an interrupted restore with another
            `oneTimePastes` or `oneTimeLinks`.
        '413': {$ref: '#/components/responses/BodyTooLarge'}
        '415': {$ref: '#/components/responses/UnsupportedEncoding'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}
        '507': {$ref: '#/components/responses/DiskFull'}

  # Index
  /v1/index/rebuild:
    post:
      operationId: rebuildIndex
      tags: [Index]
      summary: Rebuild the index, one page per request
      description: >-
        Adds the index entries of every stored link while the service runs, and removes nothing. Any node can serve any
        page, and a page can be repeated. The response is delayed by the throttle.
      requestBody:
        content:
          application/json: {schema: {$ref: '#/components/schemas/IndexRebuildRequest'}, example: {rate: 20000}}
      responses:
        '200':
          description: The page is indexed.
          content:
            application/json: {schema: {$ref: '#/components/schemas/IndexRebuild'}}
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/AdminRequired'}
        '408': {$ref: '#/components/responses/BodyTimeout'}
        '413': {$ref: '#/components/responses/BodyTooLarge'}
        '415': {$ref: '#/components/responses/UnsupportedEncoding'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}
        '507': {$ref: '#/components/responses/DiskFull'}

  # Short forms
  /shorten:
    post:
      operationId: shorten
      tags: [Short forms]
      summary: Shorten a URL
      description: A taken alias gets a suffix.
      parameters:
        - {$ref: '#/components/parameters/IdempotencyKey'}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                url: {description: 'The destination, of up to 32 KiB. Terse never requests it.', type: string}
                alias:
                  description: A chosen key of up to 128 bytes. Without one, Terse generates 8 characters.
                  type: [string, 'null']
                domain: {description: A custom domain., type: [string, 'null']}
                expiration: {description: 'An RFC 3339 time, or a duration such as `7d`.', type: [string, 'null']}
              required: [url]
              additionalProperties: false
            example: {url: https://example.com/autumn, expiration: 7d}
      responses:
        '200':
          description: The link was created.
          content:
            application/json:
              schema:
                type: object
                properties:
                  shorturl: {description: The URL to hand out., type: string}
                required: [shorturl]
        '202':
          description: Stored, but not confirmed by every node. Repeat the request to wait again.
          content:
            application/json:
              schema:
                allOf:
                  - type: object
                    properties:
                      shorturl: {description: The URL to hand out., type: string}
                    required: [shorturl]
                  - {$ref: '#/components/schemas/Unconfirmed'}
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '408': {$ref: '#/components/responses/BodyTimeout'}
        '409': {$ref: '#/components/responses/IdempotencyKeyReused'}
        '413': {$ref: '#/components/responses/BodyTooLarge'}
        '415': {$ref: '#/components/responses/UnsupportedEncoding'}
        '429': {$ref: '#/components/responses/RateLimited'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}
        '507': {$ref: '#/components/responses/DiskFull'}

  /shorten/stats/{key}:
    get:
      operationId: getShortStats
      tags: [Short forms]
      summary: Count clicks
      parameters:
        - {$ref: '#/components/parameters/LinkKey'}
        - {$ref: '#/components/parameters/LinkDomain'}
      responses:
        '200':
          description: The count, also after expiry.
          content:
            application/json:
              schema:
                type: object
                properties:
                  shortUrl: {description: The URL to hand out., type: string}
                  longUrl: {description: The destination., type: string}
                  clickCount: {description: Every redirect served., type: integer, format: int64, minimum: 0}
                  createdAt: {description: When it was created., type: string, format: date-time}
                  expiredAt: {description: 'When it expires, or `null`.', type: [string, 'null'], format: date-time}
                required: [shortUrl, longUrl, clickCount, createdAt, expiredAt]
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/LinkNotFound'}
        '410': {$ref: '#/components/responses/LinkDeleted'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}

  /v1/url/share:
    post:
      operationId: share
      tags: [Short forms]
      summary: Shorten a URL, in an envelope
      parameters:
        - {$ref: '#/components/parameters/IdempotencyKey'}
      requestBody: {$ref: '#/components/requestBodies/LongURL'}
      responses:
        '200':
          description: The link was created.
          content:
            application/json:
              schema:
                type: object
                properties:
                  code: {description: Always 0., type: integer}
                  message: {description: Always `success`., type: string}
                  data:
                    description: The link.
                    type: object
                    properties:
                      url: {description: The URL to hand out., type: string}
                    required: [url]
                required: [code, message, data]
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '408': {$ref: '#/components/responses/BodyTimeout'}
        '409': {$ref: '#/components/responses/IdempotencyKeyReused'}
        '413': {$ref: '#/components/responses/BodyTooLarge'}
        '415': {$ref: '#/components/responses/UnsupportedEncoding'}
        '429': {$ref: '#/components/responses/RateLimited'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}
        '507': {$ref: '#/components/responses/DiskFull'}

  /v1/getShortURL:
    post:
      operationId: getShortURL
      tags: [Short forms]
      summary: Create a link that redirects with 301
      parameters:
        - {$ref: '#/components/parameters/IdempotencyKey'}
      requestBody: {$ref: '#/components/requestBodies/LongURL'}
      responses:
        '200': {$ref: '#/components/responses/URLCreated'}
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '408': {$ref: '#/components/responses/BodyTimeout'}
        '409': {$ref: '#/components/responses/IdempotencyKeyReused'}
        '413': {$ref: '#/components/responses/BodyTooLarge'}
        '415': {$ref: '#/components/responses/UnsupportedEncoding'}
        '429': {$ref: '#/components/responses/RateLimited'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}
        '507': {$ref: '#/components/responses/DiskFull'}

  /v1/get:
    post:
      operationId: getShortURLBriefly
      tags: [Short forms]
      summary: Create a link that redirects with 301
      parameters:
        - {$ref: '#/components/parameters/IdempotencyKey'}
      requestBody: {$ref: '#/components/requestBodies/LongURL'}
      responses:
        '200': {$ref: '#/components/responses/URLCreated'}
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '408': {$ref: '#/components/responses/BodyTimeout'}
        '409': {$ref: '#/components/responses/IdempotencyKeyReused'}
        '413': {$ref: '#/components/responses/BodyTooLarge'}
        '415': {$ref: '#/components/responses/UnsupportedEncoding'}
        '429': {$ref: '#/components/responses/RateLimited'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}
        '507': {$ref: '#/components/responses/DiskFull'}

  /v1/getFullURL:
    post:
      operationId: getFullURL
      tags: [Short forms]
      summary: Expand a short URL
      description: Counts no click, and passes no protection.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                url: {description: A short URL of this service., type: string}
              required: [url]
              additionalProperties: false
            example: {url: https://sho.example/sale}
      responses:
        '200':
          description: Where it leads.
          content:
            application/json:
              schema:
                type: object
                properties:
                  url: {description: 'The destination, of up to 32 KiB. Terse never requests it.', type: string}
                required: [url]
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/KeyNotFound'}
        '408': {$ref: '#/components/responses/BodyTimeout'}
        '410': {$ref: '#/components/responses/Error', description: The link no longer redirects.}
        '413': {$ref: '#/components/responses/BodyTooLarge'}
        '415': {$ref: '#/components/responses/UnsupportedEncoding'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}
        '507': {$ref: '#/components/responses/DiskFull'}

  # Shlink
  /rest/v3/short-urls:
    post:
      operationId: shlinkCreate
      tags: [Shlink]
      summary: Create a link
      security: [{apiKey: []}]
      parameters:
        - {$ref: '#/components/parameters/IdempotencyKey'}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                longUrl: {description: The destination., type: string}
                customSlug: {description: An alias., type: [string, 'null']}
                domain: {description: A custom domain., type: [string, 'null']}
                title: {description: One line., type: [string, 'null']}
                tags:
                  description: Up to 32, of up to 128 bytes each.
                  type: [array, 'null']
                  items: {type: [string, 'null']}
                validUntil: {description: 'When it expires, as an RFC 3339 time.', type: [string, 'null']}
                maxVisits: {description: How many visits it serves., type: [integer, 'null'], format: int64, minimum: 0}
                forwardQuery:
                  description: Adds the visit's query to the destination's. On by default.
                  type: [boolean, 'null']
                validSince:
                  description: 'Not supported: only an empty or false value is accepted.'
                  type: [string, 'null']
                crawlable:
                  description: 'Not supported: only an empty or false value is accepted.'
                  type: [boolean, 'null']
                validateUrl:
                  description: 'Not supported: only an empty or false value is accepted.'
                  type: [boolean, 'null']
                deviceLongUrls:
                  description: 'Not supported: only an empty or false value is accepted.'
                  type: [object, 'null']
                  additionalProperties: {type: [string, 'null']}
                findIfExists:
                  description: 'Not supported: only an empty or false value is accepted.'
                  type: [boolean, 'null']
                pathPrefix:
                  description: 'Not supported: only an empty or false value is accepted.'
                  type: [string, 'null']
                shortCodeLength: {description: 'Only 8, unless there is a `customSlug`.', type: [integer, 'null']}
              required: [longUrl]
              additionalProperties: false
            example: {longUrl: https://example.com/spring, customSlug: spring}
      responses:
        '200': {$ref: '#/components/responses/ShlinkLink'}
        '202': {$ref: '#/components/responses/ShlinkLinkUnconfirmed'}
        '400': {$ref: '#/components/responses/ShlinkError', description: 'The input is invalid, or the slug is taken.'}
        '401': {$ref: '#/components/responses/ShlinkInvalidToken'}
        '403': {$ref: '#/components/responses/ShlinkForbidden'}
        '408': {$ref: '#/components/responses/ShlinkBodyTimeout'}
        '409':
          $ref: '#/components/responses/ShlinkError'
          description: The `Idempotency-Key` was used for another payload.
        '413': {$ref: '#/components/responses/ShlinkBodyTooLarge'}
        '415': {$ref: '#/components/responses/ShlinkUnsupportedEncoding'}
        '429':
          $ref: '#/components/responses/ShlinkRetryableError'
          description: The owner has exceeded its rate limit.
        '431': {$ref: '#/components/responses/ShlinkHeadersTooLarge'}
        '500': {$ref: '#/components/responses/ShlinkInternalError'}
        '503': {$ref: '#/components/responses/ShlinkStoreUnavailable'}
        '507': {$ref: '#/components/responses/ShlinkDiskFull'}

  /rest/v3/short-urls/{key}:
    get:
      operationId: shlinkGet
      tags: [Shlink]
      summary: Read a link
      security: [{apiKey: []}]
      parameters:
        - {$ref: '#/components/parameters/ShlinkShortCode'}
        - {$ref: '#/components/parameters/LinkDomain'}
      responses:
        '200': {$ref: '#/components/responses/ShlinkLink'}
        '400': {$ref: '#/components/responses/ShlinkInvalidInput'}
        '401': {$ref: '#/components/responses/ShlinkInvalidToken'}
        '403': {$ref: '#/components/responses/ShlinkForbidden'}
        '404': {$ref: '#/components/responses/ShlinkLinkNotFound'}
        '431': {$ref: '#/components/responses/ShlinkHeadersTooLarge'}
        '500': {$ref: '#/components/responses/ShlinkInternalError'}
        '503': {$ref: '#/components/responses/ShlinkStoreUnavailable'}
    patch:
      operationId: shlinkEdit
      tags: [Shlink]
      summary: Edit a link
      security: [{apiKey: []}]
      parameters:
        - {$ref: '#/components/parameters/ShlinkShortCode'}
        - {$ref: '#/components/parameters/LinkDomain'}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                longUrl: {description: The destination., type: [string, 'null']}
                title: {description: One line., type: [string, 'null']}
                tags:
                  description: Up to 32, of up to 128 bytes each.
                  type: [array, 'null']
                  items: {type: [string, 'null']}
                validUntil: {description: 'When it expires, as an RFC 3339 time.', type: [string, 'null']}
                maxVisits: {description: How many visits it serves., type: [integer, 'null'], format: int64, minimum: 0}
                forwardQuery:
                  description: Adds the visit's query to the destination's. On by default.
                  type: [boolean, 'null']
                validSince:
                  description: 'Not supported: only an empty or false value is accepted.'
                  type: [string, 'null']
                crawlable:
                  description: 'Not supported: only an empty or false value is accepted.'
                  type: [boolean, 'null']
                validateUrl:
                  description: 'Not supported: only an empty or false value is accepted.'
                  type: [boolean, 'null']
                deviceLongUrls:
                  description: 'Not supported: only an empty or false value is accepted.'
                  type: [object, 'null']
                  additionalProperties: {type: [string, 'null']}
              additionalProperties: false
            example: {title: Spring sale}
      responses:
        '200': {$ref: '#/components/responses/ShlinkLink'}
        '202': {$ref: '#/components/responses/ShlinkLinkUnconfirmed'}
        '400': {$ref: '#/components/responses/ShlinkInvalidInput'}
        '401': {$ref: '#/components/responses/ShlinkInvalidToken'}
        '403': {$ref: '#/components/responses/ShlinkForbidden'}
        '404': {$ref: '#/components/responses/ShlinkLinkNotFound'}
        '408': {$ref: '#/components/responses/ShlinkBodyTimeout'}
        '413': {$ref: '#/components/responses/ShlinkBodyTooLarge'}
        '415': {$ref: '#/components/responses/ShlinkUnsupportedEncoding'}
        '431': {$ref: '#/components/responses/ShlinkHeadersTooLarge'}
        '500': {$ref: '#/components/responses/ShlinkInternalError'}
        '503': {$ref: '#/components/responses/ShlinkStoreUnavailable'}
        '507': {$ref: '#/components/responses/ShlinkDiskFull'}
    delete:
      operationId: shlinkDelete
      tags: [Shlink]
      summary: Delete a link
      security: [{apiKey: []}]
      parameters:
        - {$ref: '#/components/parameters/ShlinkShortCode'}
        - {$ref: '#/components/parameters/LinkDomain'}
      responses:
        '202': {$ref: '#/components/responses/Unconfirmed'}
        '204': {description: It is deleted.}
        '400': {$ref: '#/components/responses/ShlinkInvalidInput'}
        '401': {$ref: '#/components/responses/ShlinkInvalidToken'}
        '403': {$ref: '#/components/responses/ShlinkForbidden'}
        '404': {$ref: '#/components/responses/ShlinkLinkNotFound'}
        '431': {$ref: '#/components/responses/ShlinkHeadersTooLarge'}
        '500': {$ref: '#/components/responses/ShlinkInternalError'}
        '503': {$ref: '#/components/responses/ShlinkStoreUnavailable'}
        '507': {$ref: '#/components/responses/ShlinkDiskFull'}

  /rest/v3/health:
    get:
      operationId: shlinkHealth
      tags: [Shlink]
      summary: Check readiness
      security: []
      responses:
        '200': {$ref: '#/components/responses/ShlinkReady'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/ShlinkNotReady'}

  /rest/health:
    get:
      operationId: shlinkHealthUnversioned
      tags: [Shlink]
      summary: Check readiness
      security: []
      responses:
        '200': {$ref: '#/components/responses/ShlinkReady'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/ShlinkNotReady'}

  # Sessions
  /-/session:
    post:
      operationId: signIn
      tags: [Sessions]
      summary: Sign in
      security: []
      parameters:
        - {$ref: '#/components/parameters/Origin'}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                token: {description: A token. The session ends when it does., type: [string, 'null']}
                code: {description: 'Instead, the code of a one-time link.', type: [string, 'null']}
              additionalProperties: false
            example: {token: terse_k3x7q2m5n4p6...}
      responses:
        '204':
          description: Signed in.
          headers:
            Set-Cookie: {description: The session., required: true, schema: {type: string}}
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/AuthenticationError', description: The token or the code is not valid.}
        '403': {$ref: '#/components/responses/CrossOriginRequest'}
        '408': {$ref: '#/components/responses/BodyTimeout'}
        '413': {$ref: '#/components/responses/BodyTooLarge'}
        '415': {$ref: '#/components/responses/UnsupportedEncoding'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/SignInUnavailable'}
        '507': {$ref: '#/components/responses/DiskFull'}
    delete:
      operationId: signOut
      tags: [Sessions]
      summary: Sign out
      security: []
      parameters:
        - {$ref: '#/components/parameters/Origin'}
      responses:
        '204':
          description: The session has ended on every node.
          headers:
            Set-Cookie: {description: Removes it., required: true, schema: {type: string}}
        '400': {$ref: '#/components/responses/InvalidInput'}
        '403': {$ref: '#/components/responses/CrossOriginRequest'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/SignInUnavailable'}
        '507': {$ref: '#/components/responses/DiskFull'}

  /-/oidc:
    post:
      operationId: beginSignIn
      tags: [Sessions]
      summary: Begin a sign-in at the OIDC issuer
      security: []
      parameters:
        - {$ref: '#/components/parameters/Origin'}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                then: {description: The page of the app to show afterwards., type: [string, 'null']}
              additionalProperties: false
            example: {then: /}
      responses:
        '200':
          description: It has begun.
          headers:
            Set-Cookie: {description: Ties it to this browser., required: true, schema: {type: string}}
          content:
            application/json:
              schema:
                type: object
                properties:
                  url: {description: Where to send the browser., type: string}
                required: [url]
        '400': {$ref: '#/components/responses/InvalidInput'}
        '403': {$ref: '#/components/responses/CrossOriginRequest'}
        '404': {$ref: '#/components/responses/OIDCNotConfigured'}
        '408': {$ref: '#/components/responses/BodyTimeout'}
        '413': {$ref: '#/components/responses/BodyTooLarge'}
        '415': {$ref: '#/components/responses/UnsupportedEncoding'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/SignInUnavailable'}

  /-/oidc/callback:
    get:
      operationId: finishSignIn
      tags: [Sessions]
      summary: Finish a sign-in at the OIDC issuer
      security: []
      parameters:
        - name: state
          in: query
          description: From the issuer.
          allowEmptyValue: true
          schema: {type: string}
        - name: code
          in: query
          description: From the issuer.
          allowEmptyValue: true
          schema: {type: string}
      responses:
        '302':
          description: Signed in.
          headers:
            Location: {description: A page of the app., required: true, schema: {type: string}}
            Set-Cookie: {description: The session., required: true, schema: {type: string}}
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401':
          $ref: '#/components/responses/AuthenticationError'
          description: It did not start in this browser, or the issuer or the mapping of roles rejected it.
        '404': {$ref: '#/components/responses/OIDCNotConfigured'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/SignInUnavailable'}
        '507': {$ref: '#/components/responses/DiskFull'}

  # Service
  /-/healthy:
    get:
      operationId: getHealth
      tags: [Service]
      summary: Check that the node runs
      security: []
      responses:
        '200':
          description: It does.
          content:
            text/plain: {schema: {type: string}}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}

  /-/ready:
    get:
      operationId: getReadiness
      tags: [Service]
      summary: Check that the node should get traffic
      description: A shard's outage does not count, since cached links still redirect.
      security: []
      responses:
        '200':
          description: It should.
          content:
            text/plain: {schema: {type: string}}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503':
          $ref: '#/components/responses/RetryableError'
          description: It is shutting down, or has lost the control shard for longer than its lease.

  /-/metrics:
    get:
      operationId: getMetrics
      tags: [Service]
      summary: Read the metrics
      description: For monitors and admins.
      responses:
        '200':
          description: This node's, in Prometheus's text format.
          content:
            text/plain: {schema: {type: string}}
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}

  /-/pprof/{name}:
    get:
      operationId: getProfile
      tags: [Service]
      summary: Take a profile
      description: For admins.
      parameters:
        - name: name
          in: path
          description: "`profile` for the CPU, or one of Go's snapshots, such as `heap`, `allocs` or `goroutine`."
          required: true
          schema: {type: string, examples: [heap]}
        - name: seconds
          in: query
          description: How long a CPU profile takes. The default is 10.
          allowEmptyValue: true
          schema: {type: integer, minimum: 0, maximum: 300}
      responses:
        '200':
          description: The profile, for `go tool pprof`.
          content:
            application/octet-stream: {}
        '400': {$ref: '#/components/responses/InvalidInput'}
        '401': {$ref: '#/components/responses/InvalidToken'}
        '403': {$ref: '#/components/responses/AdminRequired'}
        '404': {$ref: '#/components/responses/Error', description: There is no such profile.}
        '409': {$ref: '#/components/responses/Error', description: A CPU profile is being taken already.}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}
        '503': {$ref: '#/components/responses/StoreUnavailable'}

  /-/openapi.json:
    get:
      operationId: getOpenAPI
      tags: [Service]
      summary: Describe the API for tools
      security: []
      responses:
        '200':
          description: An OpenAPI 3.1 document.
          content:
            application/json: {schema: {type: object, additionalProperties: {additionalProperties: {}}}}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}

  /-/api:
    get:
      operationId: getReference
      tags: [Service]
      summary: Describe the API for people
      security: []
      responses:
        '200':
          description: The reference.
          content:
            text/html: {schema: {type: string}}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}

  /-/api.css:
    get:
      operationId: getReferenceStyle
      tags: [Service]
      summary: Style the reference
      security: []
      responses:
        '200':
          description: Its stylesheet.
          content:
            text/css: {schema: {type: string}}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}

  /robots.txt:
    get:
      operationId: getRobots
      tags: [Service]
      summary: Keep crawlers from pastes and the API
      security: []
      responses:
        '200':
          description: The rules.
          content:
            text/plain: {schema: {type: string}}
        '431': {$ref: '#/components/responses/HeadersTooLarge'}
        '500': {$ref: '#/components/responses/InternalError'}

components:
  securitySchemes:
    apiKey:
      description: A token, where Shlink's clients put it.
      in: header
      name: X-Api-Key
      type: apiKey
    bearer:
      description: A token, or a JWT from the configured OIDC issuer.
      scheme: bearer
      type: http

  parameters:
    IdempotencyKey:
      name: Idempotency-Key
      in: header
      description: For 24 hours, the same owner, key and payload give the same result. Another payload is 409.
      schema: {type: string, maxLength: 255}
    LinkKey:
      name: key
      in: path
      description: The link's key. Write a `/` in it as `%2F`.
      required: true
      schema: {type: string, examples: [sale]}
    LinkDomain:
      name: domain
      in: query
      description: The link's custom domain.
      allowEmptyValue: true
      schema: {type: string}
    IfMatch:
      name: If-Match
      in: header
      description: The `ETag` that the link must still have.
      schema: {type: string}
    FilterOwner:
      name: owner
      in: query
      description: The caller by default. Admins may name another owner, or `*` for all.
      allowEmptyValue: true
      schema: {type: string}
    FilterTag:
      name: tag
      in: query
      description: Only links with this tag.
      allowEmptyValue: true
      schema: {type: string}
    FilterDomain:
      name: domain
      in: query
      description: Only links on this domain.
      allowEmptyValue: true
      schema: {type: string}
    FilterDestinationHost:
      name: destinationHost
      in: query
      description: Only links that lead to this host.
      allowEmptyValue: true
      schema: {type: string}
    FilterSearch:
      name: q
      in: query
      description: A case-insensitive search in the key, the destination, the title and the tags.
      allowEmptyValue: true
      schema: {type: string}
    PageLimit:
      name: limit
      in: query
      description: The maximum number of items in a page. 0 is the default size.
      allowEmptyValue: true
      schema: {type: integer, minimum: 0, maximum: 1000}
    Cursor:
      name: cursor
      in: query
      description: The `next` of the previous page.
      allowEmptyValue: true
      schema: {type: string}
    VisitedKey:
      name: key
      in: path
      description: The link's key, on the domain that `Host` names.
      required: true
      schema:
        type: string
        not: {type: string, enum: [-, v1, rest, shorten, pastes, yourls-api.php, .well-known, robots.txt, favicon.ico]}
        examples: [sale]
    Password:
      name: Terse-Password
      in: header
      description: The password, if there is one.
      schema: {type: string}
    VisitRetryKey:
      name: Idempotency-Key
      in: header
      description: >-
        16 to 255 random bytes. For a minute, a repeated visit to a link with a password or a limit gets the same
        redirect, and neither spends a use nor counts a click.
      schema: {type: string}
    PasteVisibility:
      name: visibility
      in: query
      description: '`public`, the default: anyone with the URL. `private`: its owner, and admins.'
      allowEmptyValue: true
      schema: {type: string, enum: [public, private]}
    PasteTitle:
      name: title
      in: query
      description: One line.
      allowEmptyValue: true
      schema: {type: string, maxLength: 256}
    PasteLanguage:
      name: language
      in: query
      description: For highlighting, such as `go`.
      allowEmptyValue: true
      schema: {type: string, maxLength: 40}
    PasteBurn:
      name: burn
      in: query
      description: The first reveal deletes it.
      allowEmptyValue: true
      schema: {type: boolean}
    PasteExpiresAt:
      name: expiresAt
      in: query
      description: When it expires.
      allowEmptyValue: true
      schema: {type: string, format: date-time}
    PasteExpiresIn:
      name: expiresIn
      in: query
      description: 'Instead of `expiresAt`: a duration such as `90m`, `7d` or `1d12h`.'
      allowEmptyValue: true
      schema: {type: string}
    PasteSHA256:
      name: sha256
      in: query
      description: The hash, in hex, that the text must have.
      allowEmptyValue: true
      schema: {type: string}
    PasteRequestKey:
      name: requestKey
      in: query
      description: The same as `Idempotency-Key`.
      allowEmptyValue: true
      schema: {type: string}
    PasteRaw:
      name: raw
      in: query
      description: Accepts a raw body that looks like a form or JSON with options.
      allowEmptyValue: true
      schema: {type: boolean}
    PasteID:
      name: id
      in: path
      description: The paste's `id`.
      required: true
      schema: {type: string, examples: [3hT9xKq2LmZ8vBn4]}
    RevealRetryKey:
      name: Idempotency-Key
      in: header
      description: 16 to 255 random bytes. For a minute after a burn, the same key and password get the text again.
      schema: {type: string}
    Owner:
      name: owner
      in: path
      description: 'Owners are not registered: every valid name has limits.'
      required: true
      schema: {type: string, pattern: '^[A-Za-z0-9][A-Za-z0-9._@+:=-]{0,199}$', examples: [ada]}
    DomainHost:
      name: host
      in: path
      description: The domain's name.
      required: true
      schema: {type: string, examples: [go.example.com]}
    BlocklistName:
      name: name
      in: path
      description: The list's name.
      required: true
      schema: {type: string, pattern: '^[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}$', examples: [phishing]}
    ShlinkShortCode:
      name: key
      in: path
      description: The short code.
      required: true
      schema: {type: string, examples: [sale]}
    Origin:
      name: Origin
      in: header
      description: Must be this service, unless `Sec-Fetch-Site` says so already.
      schema: {type: string}

  requestBodies:
    Password:
      description: A JSON object, or else a form. It is not read if `Terse-Password` is sent.
      content:
        application/json:
          schema:
            type: object
            properties:
              password: {description: 'The password, if there is one.', type: [string, 'null']}
            additionalProperties: false
          example: {password: open sesame}
        application/x-www-form-urlencoded:
          schema:
            type: object
            properties:
              password: {description: 'The password, if there is one.', type: string}
    NewPaste:
      required: true
      content:
        application/json: {schema: {$ref: '#/components/schemas/NewPaste'}, example: {text: hello, expiresIn: 1d}}
        multipart/form-data:
          schema:
            type: object
            properties:
              text: {description: The text. Its file name is the default title., type: [string, 'null']}
              file: {description: Another name for `text`. Send one of the two., type: [string, 'null']}
              visibility:
                description: '`public`, the default: anyone with the URL. `private`: its owner, and admins.'
                type: [string, 'null']
                enum: [public, private, '', null]
              title: {description: One line., type: [string, 'null'], maxLength: 256}
              language: {description: 'For highlighting, such as `go`.', type: [string, 'null'], maxLength: 40}
              burn: {description: The first reveal deletes it., type: [boolean, 'null']}
              expiresAt: {description: When it expires., type: [string, 'null'], format: date-time}
              expiresIn:
                description: 'Instead of `expiresAt`: a duration such as `90m`, `7d` or `1d12h`.'
                type: [string, 'null']
              sha256: {description: 'The hash, in hex, that the text must have.', type: [string, 'null']}
              requestKey: {description: The same as `Idempotency-Key`., type: [string, 'null']}
              password: {description: 'Needed to reveal it, even by its owner.', type: [string, 'null']}
            additionalProperties: false
        text/plain: {schema: {type: string}}
    ShardList:
      required: true
      content:
        application/json:
          schema: {$ref: '#/components/schemas/ShardList'}
          example: {shards: [{name: a, path: /var/lib/terse/a}, {name: b, path: /var/lib/terse/b}]}
    LongURL:
      required: true
      content:
        application/json:
          schema:
            type: object
            properties:
              url: {description: 'The destination, of up to 32 KiB. Terse never requests it.', type: string}
            required: [url]
            additionalProperties: false
          example: {url: https://example.com/autumn}

  responses:
    Error:
      description: An error.
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}
        text/html: {schema: {type: string}}
    RetryableError:
      description: An error.
      headers:
        Retry-After: {description: How many seconds to wait., schema: {type: string}}
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}
        text/html: {schema: {type: string}}
    MethodError:
      description: An error.
      headers:
        Allow: {description: The methods that the path takes., required: true, schema: {type: string}}
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}
        text/html: {schema: {type: string}}
    RangeError:
      description: An error.
      headers:
        Content-Range: {description: The whole size., required: true, schema: {type: string}}
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}
        text/html: {schema: {type: string}}
    ShlinkError:
      description: An error.
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/ShlinkProblem'}}
        text/html: {schema: {type: string}}
    ShlinkRetryableError:
      description: An error.
      headers:
        Retry-After: {description: How many seconds to wait., schema: {type: string}}
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/ShlinkProblem'}}
        text/html: {schema: {type: string}}
    AuthenticationError:
      description: An error.
      headers:
        WWW-Authenticate: {description: '`Bearer`', schema: {type: string}}
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}
        text/html: {schema: {type: string}}
    Link:
      description: The link.
      headers:
        ETag: {description: 'Its `version`, in quotes.', required: true, schema: {type: string}}
      content:
        application/json: {schema: {$ref: '#/components/schemas/Link'}}
    LinkUnconfirmed:
      description: Stored, but not confirmed by every node. Repeat the request to wait again.
      headers:
        ETag: {description: 'Its `version`, in quotes.', required: true, schema: {type: string}}
      content:
        application/json:
          schema: {allOf: [{$ref: '#/components/schemas/Link'}, {$ref: '#/components/schemas/Unconfirmed'}]}
    InvalidInput:
      description: The input is invalid.
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}
        text/html: {schema: {type: string}}
    InvalidToken:
      description: The token is missing, unknown, expired or revoked.
      headers:
        WWW-Authenticate: {description: '`Bearer`', schema: {type: string}}
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}
        text/html: {schema: {type: string}}
    Forbidden:
      description: The caller may not do this.
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}
        text/html: {schema: {type: string}}
    BodyTimeout:
      description: The body did not arrive in time.
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}
        text/html: {schema: {type: string}}
    BodyTooLarge:
      description: The body, or a part of it, exceeds its limit.
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}
        text/html: {schema: {type: string}}
    UnsupportedEncoding:
      description: The body has a `Content-Encoding`.
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}
        text/html: {schema: {type: string}}
    RateLimited:
      description: The owner has exceeded its rate limit.
      headers:
        Retry-After: {description: How many seconds to wait., schema: {type: string}}
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}
        text/html: {schema: {type: string}}
    HeadersTooLarge:
      description: The request line and headers exceed 32 KiB.
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}
        text/html: {schema: {type: string}}
    InternalError:
      description: The server failed, and its log says why.
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}
        text/html: {schema: {type: string}}
    StoreUnavailable:
      description: The store is unavailable. A change may or may not have been made.
      headers:
        Retry-After: {description: How many seconds to wait., schema: {type: string}}
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}
        text/html: {schema: {type: string}}
    DiskFull:
      description: The server's disk is full.
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}
        text/html: {schema: {type: string}}
    LinkNotFound:
      description: There is no such link, or it is another owner's.
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}
        text/html: {schema: {type: string}}
    LinkDeleted:
      description: The link was deleted.
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}
        text/html: {schema: {type: string}}
    VersionMismatch:
      description: The link is not at the version in `If-Match`.
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}
        text/html: {schema: {type: string}}
    Unconfirmed:
      description: Stored, but not confirmed by every node. Repeat the request to wait again.
      content:
        application/json: {schema: {$ref: '#/components/schemas/Unconfirmed'}}
    IdempotencyKeyReused:
      description: The `Idempotency-Key` was used for another payload.
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}
        text/html: {schema: {type: string}}
    BatchTooLarge:
      description: There are over 1,000 links, or over 8 MiB.
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}
        text/html: {schema: {type: string}}
    Redirect:
      description: The usual redirect. Also for an unknown key, if its domain has a `fallbackUrl` or `notFoundUrl`.
      headers:
        Location: {description: Where to go., required: true, schema: {type: string}}
    TemporaryRedirect:
      description: The link's `status` is 307.
      headers:
        Location: {description: Where to go., required: true, schema: {type: string}}
    PermanentRedirect:
      description: The link's `status` is 308.
      headers:
        Location: {description: Where to go., required: true, schema: {type: string}}
    InvalidCredentials:
      description: The password or the token is missing or wrong.
      headers:
        WWW-Authenticate: {description: '`Bearer`', schema: {type: string}}
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}
        text/html: {schema: {type: string}}
    KeyNotFound:
      description: There is no such link.
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}
        text/html: {schema: {type: string}}
    LinkGone:
      description: It is expired, deleted, disabled, used up, taken down or blocked.
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}
        text/html: {schema: {type: string}}
    PasswordAttemptsLimited:
      description: There were too many wrong passwords.
      headers:
        Retry-After: {description: How many seconds to wait., schema: {type: string}}
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}
        text/html: {schema: {type: string}}
    PasteCreated:
      description: The paste. A raw upload gets its URL as one line, unless `Accept` asks for JSON.
      headers:
        Location: {description: Its URL., required: true, schema: {type: string}}
      content:
        application/json: {schema: {$ref: '#/components/schemas/Paste'}}
        text/plain: {schema: {type: string}}
    PasteForbidden:
      description: The owner's quota is full, or the role may not create pastes.
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}
        text/html: {schema: {type: string}}
    PasteTooLarge:
      description: It exceeds `pastes.max_size`.
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}
        text/html: {schema: {type: string}}
    UnsupportedPasteBody:
      description: >-
        A raw body is a JSON object with `text` or has an access option as a form or JSON field, or the body has a
        `Content-Encoding`.
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}
        text/html: {schema: {type: string}}
    PasteNotFound:
      description: There is no such paste, or it is another owner's private one.
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}
        text/html: {schema: {type: string}}
    PasteGone:
      description: It has expired, or been deleted or burnt.
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}
        text/html: {schema: {type: string}}
    PasteReadLimited:
      description: It is read too often, or there were too many wrong passwords.
      headers:
        Retry-After: {description: How many seconds to wait., schema: {type: string}}
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}
        text/html: {schema: {type: string}}
    AdminRequired:
      description: The token is not an admin's.
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}
        text/html: {schema: {type: string}}
    Limits:
      description: The limits in force.
      content:
        application/json: {schema: {$ref: '#/components/schemas/Limits'}}
    Domain:
      description: The domain.
      content:
        application/json: {schema: {$ref: '#/components/schemas/Domain'}}
    DomainUnconfirmed:
      description: Stored, but not confirmed by every node. Repeat the request to wait again.
      content:
        application/json:
          schema: {allOf: [{$ref: '#/components/schemas/Domain'}, {$ref: '#/components/schemas/Unconfirmed'}]}
    DomainNotFound:
      description: There is no such domain.
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}
        text/html: {schema: {type: string}}
    BlocklistNotFound:
      description: There is no such list.
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}
        text/html: {schema: {type: string}}
    Plan:
      description: The plan.
      content:
        application/json: {schema: {$ref: '#/components/schemas/Plan'}}
    MoveConflict:
      description: Another move is in progress, or the cluster's state does not allow this one.
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}
        text/html: {schema: {type: string}}
    URLCreated:
      description: The link was created.
      content:
        application/json:
          schema:
            type: object
            properties:
              url: {description: The URL to hand out., type: string}
            required: [url]
    ShlinkLink:
      description: The link.
      content:
        application/json: {schema: {$ref: '#/components/schemas/ShlinkURL'}}
    ShlinkLinkUnconfirmed:
      description: Stored, but not confirmed by every node. Repeat the request to wait again.
      content:
        application/json:
          schema: {allOf: [{$ref: '#/components/schemas/ShlinkURL'}, {$ref: '#/components/schemas/Unconfirmed'}]}
    ShlinkInvalidToken:
      description: The token is missing, unknown, expired or revoked.
      headers:
        WWW-Authenticate: {description: '`Bearer`', schema: {type: string}}
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/ShlinkProblem'}}
        text/html: {schema: {type: string}}
    ShlinkForbidden:
      description: The caller may not do this.
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/ShlinkProblem'}}
        text/html: {schema: {type: string}}
    ShlinkBodyTimeout:
      description: The body did not arrive in time.
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/ShlinkProblem'}}
        text/html: {schema: {type: string}}
    ShlinkBodyTooLarge:
      description: The body, or a part of it, exceeds its limit.
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/ShlinkProblem'}}
        text/html: {schema: {type: string}}
    ShlinkUnsupportedEncoding:
      description: The body has a `Content-Encoding`.
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/ShlinkProblem'}}
        text/html: {schema: {type: string}}
    ShlinkHeadersTooLarge:
      description: The request line and headers exceed 32 KiB.
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/ShlinkProblem'}}
        text/html: {schema: {type: string}}
    ShlinkInternalError:
      description: The server failed, and its log says why.
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/ShlinkProblem'}}
        text/html: {schema: {type: string}}
    ShlinkStoreUnavailable:
      description: The store is unavailable. A change may or may not have been made.
      headers:
        Retry-After: {description: How many seconds to wait., schema: {type: string}}
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/ShlinkProblem'}}
        text/html: {schema: {type: string}}
    ShlinkDiskFull:
      description: The server's disk is full.
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/ShlinkProblem'}}
        text/html: {schema: {type: string}}
    ShlinkInvalidInput:
      description: The input is invalid.
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/ShlinkProblem'}}
        text/html: {schema: {type: string}}
    ShlinkLinkNotFound:
      description: There is no such link, or it is deleted or another owner's.
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/ShlinkProblem'}}
        text/html: {schema: {type: string}}
    ShlinkReady:
      description: The node is ready.
      content:
        application/health+json: {schema: {$ref: '#/components/schemas/ShlinkHealth'}}
    ShlinkNotReady:
      description: It is not.
      content:
        application/health+json: {schema: {$ref: '#/components/schemas/ShlinkHealth'}}
        application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}
        text/html: {schema: {type: string}}
    CrossOriginRequest:
      description: The request does not come from this service's own pages.
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}
        text/html: {schema: {type: string}}
    SignInUnavailable:
      description: The store or the issuer is unavailable.
      headers:
        Retry-After: {description: How many seconds to wait., schema: {type: string}}
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}
        text/html: {schema: {type: string}}
    OIDCNotConfigured:
      description: '`oidc.client_id` is not set.'
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}
        text/html: {schema: {type: string}}

  schemas:
    NewLink:
      description: A link to create.
      type: object
      properties:
        url: {description: 'The destination, of up to 32 KiB. Terse never requests it.', type: string}
        alias:
          description: A chosen key of up to 128 bytes. Without one, Terse generates 8 characters.
          type: [string, 'null']
        onConflict:
          description: 'For a taken alias: 409, the default, or a random suffix.'
          type: [string, 'null']
          enum: [fail, suffix, '', null]
        domain: {description: A custom domain., type: [string, 'null']}
        expiresAt: {description: When it expires., type: [string, 'null'], format: date-time}
        expiresIn:
          description: 'Instead of `expiresAt`: a duration such as `90m`, `7d` or `1d12h`.'
          type: [string, 'null']
        title: {description: 'One line of up to 1,024 bytes.', type: [string, 'null']}
        tags:
          description: Up to 32, of up to 128 bytes each.
          type: [array, 'null']
          items: {type: [string, 'null']}
        forwardQuery: {description: Adds the visit's query to the destination's., type: [boolean, 'null']}
        disabled: {description: Visits get 410 while this is set., type: [boolean, 'null']}
        status:
          description: The redirect's status. Without one, it follows `links.status`.
          type: [integer, 'null']
          enum: [301, 302, 307, 308, 0, null]
        visibility:
          description: With `token`, a visit needs any valid token.
          type: [string, 'null']
          enum: [public, token, '', null]
        maxClicks:
          description: How many visits it serves before 410.
          type: [integer, 'null']
          format: int64
          minimum: 0
        password: {description: 'A visit needs it. Up to 1,024 bytes.', type: [string, 'null']}
      required: [url]
      additionalProperties: false

    Link:
      description: A short link.
      type: object
      properties:
        key: {description: 'Its alias, or the generated key.', type: string}
        shortUrl: {description: The URL to hand out., type: string}
        url: {description: 'The destination, of up to 32 KiB. Terse never requests it.', type: string}
        alias:
          description: A chosen key of up to 128 bytes. Without one, Terse generates 8 characters.
          type: string
        domain: {description: A custom domain., type: string}
        title: {description: 'One line of up to 1,024 bytes.', type: string}
        tags: {description: 'Up to 32, of up to 128 bytes each.', type: array, items: {type: string}}
        forwardQuery: {description: Adds the visit's query to the destination's., type: boolean}
        disabled: {description: Visits get 410 while this is set., type: boolean}
        status:
          description: The redirect's status. Without one, it follows `links.status`.
          type: integer
          enum: [301, 302, 307, 308]
        visibility: {description: 'With `token`, a visit needs any valid token.', type: string, enum: [public, token]}
        maxClicks: {description: How many visits it serves before 410., type: integer, format: int64, minimum: 0}
        hasPassword: {description: It has a password., type: boolean}
        takenDown: {description: An admin has stopped it. Only admins set this., type: boolean}
        owner: {description: Its owner., type: string}
        createdAt: {description: When it was created., type: string, format: date-time}
        expiresAt: {description: When it expires., type: string, format: date-time}
        softDeleted: {description: Set within minutes of its expiry., type: boolean}
        version: {description: Grows with each change. It is also the `ETag`., type: integer, format: int64, minimum: 0}
        clicks: {description: Only in a list that asks for it., type: integer, format: int64, minimum: 0}
      required: [key, shortUrl, url, tags, forwardQuery, disabled, owner, createdAt, version]
      examples:
        - key: sale
          shortUrl: https://sho.example/sale
          url: https://example.com/autumn
          alias: sale
          tags: [autumn]
          forwardQuery: false
          visibility: public
          disabled: false
          owner: ada
          createdAt: '2030-01-01T10:00:00Z'
          expiresAt: '2030-01-08T10:00:00Z'
          version: 1

    Unconfirmed:
      description: What a 202 adds to the usual response.
      type: object
      properties:
        staleUntil: {description: 'Until then, those nodes may serve the old state.', type: string, format: date-time}
        silentNodes: {description: The nodes that did not confirm the change., type: array, items: {type: string}}
      required: [staleUntil, silentNodes]

    Problem:
      description: An error, in the format of RFC 9457.
      type: object
      properties:
        type: {description: A URI for the kind of problem. `about:blank` says that the status is enough., type: string}
        title: {description: The name of the status., type: string}
        status: {description: The HTTP status., type: integer}
        detail: {description: 'The cause, with any limit and its setting.', type: string}
        field: {description: The invalid field., type: string}
      required: [type, title, status, detail]
      examples: [{type: about:blank, title: Conflict, status: 409, detail: the alias "sale" is taken, field: alias}]

    LinkPatch:
      description: 'A merge patch: an absent field is kept, and `null` clears it.'
      type: object
      properties:
        url: {description: 'The destination, of up to 32 KiB. Terse never requests it.', type: [string, 'null']}
        expiresAt: {description: When it expires., type: [string, 'null'], format: date-time}
        expiresIn:
          description: 'Instead of `expiresAt`: a duration such as `90m`, `7d` or `1d12h`.'
          type: [string, 'null']
        title: {description: 'One line of up to 1,024 bytes.', type: [string, 'null']}
        tags:
          description: Up to 32, of up to 128 bytes each.
          type: [array, 'null']
          items: {type: [string, 'null']}
        forwardQuery: {description: Adds the visit's query to the destination's., type: [boolean, 'null']}
        disabled: {description: Visits get 410 while this is set., type: [boolean, 'null']}
        status:
          description: The redirect's status. Without one, it follows `links.status`.
          type: [integer, 'null']
          enum: [301, 302, 307, 308, 0, null]
        visibility:
          description: With `token`, a visit needs any valid token.
          type: [string, 'null']
          enum: [public, token, '', null]
        maxClicks:
          description: How many visits it serves before 410.
          type: [integer, 'null']
          format: int64
          minimum: 0
        password: {description: 'A visit needs it. Up to 1,024 bytes.', type: [string, 'null']}
        owner: {description: Transfers the link to this owner. Only admins set this., type: [string, 'null']}
        takenDown: {description: An admin has stopped it. Only admins set this., type: [boolean, 'null']}
      additionalProperties: false

    Stats:
      description: A link's clicks. Every breakdown but `hours` adds up to `clicks`.
      type: object
      properties:
        clicks: {description: Every redirect served., type: integer, format: int64, minimum: 0}
        bots:
          description: The part of `clicks` from known crawlers and previews.
          type: integer
          format: int64
          minimum: 0
        timezone: {description: That of `days` and `hours`., type: string}
        days:
          description: Each day that had a click.
          type: object
          additionalProperties: {type: integer, format: int64, minimum: 0}
        hours:
          description: This hour and the 47 before it.
          type: object
          additionalProperties: {type: integer, format: int64, minimum: 0}
        countries:
          description: By ISO 3166 code.
          type: object
          additionalProperties: {type: integer, format: int64, minimum: 0}
        referrers:
          description: The 100 most frequent hosts, `direct` and `other`.
          type: object
          additionalProperties: {type: integer, format: int64, minimum: 0}
        browsers:
          description: By browser.
          type: object
          additionalProperties: {type: integer, format: int64, minimum: 0}
        systems:
          description: By operating system.
          type: object
          additionalProperties: {type: integer, format: int64, minimum: 0}
        devices:
          description: '`desktop`, `mobile`, `tablet` or `bot`.'
          type: object
          additionalProperties: {type: integer, format: int64, minimum: 0}
      required: [clicks, bots, timezone, days, hours, countries, referrers, browsers, systems, devices]
      examples:
        - clicks: 3
          bots: 0
          timezone: UTC
          days: {'2030-01-02': 3}
          hours: {'2030-01-02T09:00:00Z': 3}
          countries: {DE: 3}
          referrers: {direct: 3}
          browsers: {Firefox: 3}
          systems: {Linux: 3}
          devices: {desktop: 3}

    BatchResult:
      description: The result of one link of a batch.
      type: object
      properties:
        status: {description: What a create of this link alone would have returned., type: integer}
        link: {$ref: '#/components/schemas/Link', description: With 201 or 202.}
        error: {$ref: '#/components/schemas/Problem', description: With any other status.}
      required: [status]

    BulkChange:
      description: 'One change to many links: exactly one of `patch`, `toHost` and `delete`.'
      type: object
      properties:
        filter: {description: The links to change., anyOf: [{$ref: '#/components/schemas/LinkFilter'}, {type: 'null'}]}
        all: {description: Confirms a filter that matches every link., type: [boolean, 'null']}
        patch:
          description: An edit, of anything but the password.
          anyOf: [{$ref: '#/components/schemas/LinkPatch'}, {type: 'null'}]
        toHost: {description: Replaces the host of each destination., type: [string, 'null']}
        delete: {description: Deletes them., type: [boolean, 'null']}
        dryRun: {description: 'Reports what would happen, and writes nothing.', type: [boolean, 'null']}
        cursor: {description: The `next` of the previous page., type: [string, 'null']}
        limit:
          description: The maximum number of items in a page. 0 is the default size.
          type: [integer, 'null']
          minimum: 0
          maximum: 1000
      additionalProperties: false

    LinkFilter:
      description: Selects links.
      type: object
      properties:
        owner:
          description: The caller by default. Admins may name another owner, or `*` for all.
          type: [string, 'null']
        tag: {description: Only links with this tag., type: [string, 'null']}
        domain: {description: Only links on this domain., type: [string, 'null']}
        destinationHost: {description: Only links that lead to this host., type: [string, 'null']}
        q:
          description: A case-insensitive search in the key, the destination, the title and the tags.
          type: [string, 'null']
      additionalProperties: false

    BulkResult:
      description: The result of one page of links.
      type: object
      properties:
        changed: {description: How many were changed., type: integer, format: int64, minimum: 0}
        unchanged: {description: How many already had the requested values., type: integer, format: int64, minimum: 0}
        refused:
          description: Those that could not be changed.
          type: array
          items: {$ref: '#/components/schemas/BulkRejection'}
        links:
          description: In a dry run, those that would change, as it would leave them.
          type: array
          items: {$ref: '#/components/schemas/Link'}
        next:
          description: The `cursor` of the next page. Continue until it is absent, even after an empty page.
          type: string
      required: [changed, unchanged, refused]
      examples: [{changed: 12, unchanged: 0, refused: []}]

    BulkRejection:
      description: A link that could not be changed.
      type: object
      properties:
        shortUrl: {description: The URL to hand out., type: string}
        detail: {description: The reason., type: string}
      required: [shortUrl, detail]

    Entry:
      description: A link in an import or an export.
      type: object
      properties:
        key: {description: 'Without one, Terse generates a key.', type: [string, 'null']}
        domain: {description: A custom domain., type: [string, 'null']}
        shortUrl: {description: For the reader of an export. An import ignores it., type: [string, 'null']}
        url: {description: 'The destination, of up to 32 KiB. Terse never requests it.', type: [string, 'null']}
        rowId:
          description: Distinguishes entries with no key that are otherwise equal, such as one for each recipient.
          type: [string, 'null']
        title: {description: 'One line of up to 1,024 bytes.', type: [string, 'null']}
        tags:
          description: Up to 32, of up to 128 bytes each.
          type: [array, 'null']
          items: {type: [string, 'null']}
        forwardQuery: {description: Adds the visit's query to the destination's., type: [boolean, 'null']}
        disabled: {description: Visits get 410 while this is set., type: [boolean, 'null']}
        status:
          description: The redirect's status. Without one, it follows `links.status`.
          type: [integer, 'null']
          enum: [301, 302, 307, 308, 0, null]
        visibility:
          description: With `token`, a visit needs any valid token.
          type: [string, 'null']
          enum: [public, token, '', null]
        maxClicks:
          description: How many visits it serves before 410.
          type: [integer, 'null']
          format: int64
          minimum: 0
        clicks: {description: The clicks that it has had., type: [integer, 'null'], format: int64, minimum: 0}
        uses:
          description: How much of `maxClicks` is spent. The default is `clicks`.
          type: [integer, 'null']
          format: int64
          minimum: 0
        createdAt: {description: When it was created., type: [string, 'null'], format: date-time}
        expiresAt: {description: When it expires., type: [string, 'null'], format: date-time}
        hasPassword: {description: It has a password., type: [boolean, 'null']}
        passwordHash: {description: 'The hash of its password, as exported.', type: [string, 'null']}
        password: {description: 'A visit needs it. Up to 1,024 bytes.', type: [string, 'null']}
        takenDown: {description: An admin has stopped it. Only admins set this., type: [boolean, 'null']}
        editedAt:
          description: The last edit that the entry knows of. An update undoes no later one.
          type: [string, 'null']
          format: date-time
        deleted:
          description: There is only the key, which must not go to another link. Any other entry needs `url`.
          type: [boolean, 'null']
        generated: {description: 'The key is generated, not an alias.', type: [boolean, 'null']}
        owner: {description: Its owner., type: [string, 'null']}
        exportedBy:
          description: '`terse` in an export, so that an update does not count its clicks twice.'
          type: [string, 'null']
      additionalProperties: false

    ImportResult:
      description: 'The result of one entry: a `verdict` or an `error`.'
      type: object
      properties:
        verdict: {description: What was done., type: string, enum: [created, updated, unchanged, verified]}
        shortUrl: {description: For an entry that had no key., type: string}
        url: {description: The destination of `shortUrl`., type: string}
        inactive: {description: 'Why `shortUrl` does not redirect, if it does not.', type: string}
        trimmed: {description: The title or the tags were cut to the limits., type: boolean}
        chained:
          description: The rejected destination is a short link here, so the entry may pass once that is imported.
          type: boolean
        staleUntil: {description: Set if a node has not confirmed an update., type: string, format: date-time}
        error: {$ref: '#/components/schemas/Problem', description: Why it was rejected.}

    NewPaste:
      description: A paste to create.
      type: object
      properties:
        text: {description: The text., type: string}
        visibility:
          description: '`public`, the default: anyone with the URL. `private`: its owner, and admins.'
          type: [string, 'null']
          enum: [public, private, '', null]
        title: {description: One line., type: [string, 'null'], maxLength: 256}
        language: {description: 'For highlighting, such as `go`.', type: [string, 'null'], maxLength: 40}
        burn: {description: The first reveal deletes it., type: [boolean, 'null']}
        expiresAt: {description: When it expires., type: [string, 'null'], format: date-time}
        expiresIn:
          description: 'Instead of `expiresAt`: a duration such as `90m`, `7d` or `1d12h`.'
          type: [string, 'null']
        sha256: {description: 'The hash, in hex, that the text must have.', type: [string, 'null']}
        requestKey: {description: The same as `Idempotency-Key`., type: [string, 'null']}
        password: {description: 'Needed to reveal it, even by its owner.', type: [string, 'null']}
      required: [text]
      additionalProperties: false

    Paste:
      description: All about a paste but its text.
      type: object
      properties:
        id: {description: 'Random, and all that protects a public paste.', type: string}
        url: {description: Where its bytes are., type: string}
        viewUrl: {description: Where its page is., type: string}
        owner: {description: Its owner., type: string}
        title: {description: One line., type: string, maxLength: 256}
        language: {description: 'For highlighting, such as `go`.', type: string, maxLength: 40}
        visibility:
          description: '`public`, the default: anyone with the URL. `private`: its owner, and admins.'
          type: string
          enum: [public, private]
        burn: {description: The first reveal deletes it., type: boolean}
        hasPassword: {description: It has a password., type: boolean}
        size: {description: In bytes., type: integer, format: int64, minimum: 0}
        sha256: {description: The hash of the text., type: string, pattern: '^[0-9a-f]{64}$'}
        createdAt: {description: When it was created., type: string, format: date-time}
        expiresAt: {description: When it expires., type: string, format: date-time}
      required: [id, url, viewUrl, owner, visibility, size, sha256, createdAt, expiresAt]
      examples:
        - id: 3hT9xKq2LmZ8vBn4
          url: https://sho.example/pastes/3hT9xKq2LmZ8vBn4
          viewUrl: https://sho.example/pastes/3hT9xKq2LmZ8vBn4/view
          owner: ada
          visibility: public
          size: 5
          sha256: 2cf24dba5fb0a30e26e83b2ac5b9e29e1b161e5c1fa7425e73043362938b9824
          createdAt: '2030-01-01T10:00:00Z'
          expiresAt: '2030-01-02T10:00:00Z'

    Token:
      description: A token, without its secret.
      type: object
      properties:
        id: {description: Names it in lists and in the audit trail., type: string}
        owner: {description: Its owner., type: string}
        role:
          description: A `user` manages its own, an `admin` everything, and a `monitor` reads metrics and status.
          type: string
          enum: [user, admin, monitor]
        name: {description: A note of up to 200 bytes., type: string}
        createdAt: {description: When it was created., type: string, format: date-time}
        expiresAt: {description: When it expires., type: string, format: date-time}
      required: [id, owner, role, createdAt]

    Limits:
      description: What an owner's `user` tokens share.
      type: object
      properties:
        owner: {description: The owner., type: string}
        linksPerSecond: {description: How fast links may be created., type: number}
        pastesPerSecond: {description: How fast pastes may be created., type: number}
        pasteBytes: {description: How many bytes of pastes may be kept., type: integer, format: int64, minimum: 0}
      required: [owner, linksPerSecond, pastesPerSecond, pasteBytes]
      examples: [{owner: ada, linksPerSecond: 100, pastesPerSecond: 10, pasteBytes: 1073741824}]

    LimitsPatch:
      description: 'A merge patch: `null` restores a default.'
      type: object
      properties:
        linksPerSecond: {description: 100 by default., type: [number, 'null'], minimum: 0.001, maximum: 1000000000}
        pastesPerSecond: {description: 10 by default., type: [number, 'null'], minimum: 0.001, maximum: 1000000000}
        pasteBytes:
          description: Bytes, or a size such as `20GiB`. 1 GiB by default.
          anyOf: [{anyOf: [{type: integer, format: int64, minimum: 0}, {type: string}]}, {type: 'null'}]
        owner:
          description: Ignored, so that a response can be edited and sent back.
          anyOf: [{additionalProperties: {}}, {type: 'null'}]
      additionalProperties: false

    Event:
      description: One change in the audit trail.
      type: object
      properties:
        at: {description: When it was recorded., type: string, format: date-time}
        actor: {description: The owner who made it., type: string}
        tokenId: {description: The token that was used., type: string}
        action: {description: 'A noun and a verb, such as `token.revoke`.', type: string}
        target: {description: What was changed., type: string}
        owner: {description: The target's owner., type: string}
        before: {description: The target as it was., additionalProperties: {}}
        after: {description: The target as it was to become., additionalProperties: {}}
        outcome:
          description: An `unconfirmed` change may have been made.
          type: string
          enum: [done, refused, unconfirmed]
      required: [at, actor, action, target, outcome]

    Domain:
      description: A host that links are served on.
      type: object
      properties:
        host: {description: Its name. Letter case and port are ignored., type: string}
        default: {description: It is the host of `base_url`., type: boolean}
        owners:
          description: Who may create links on it, besides admins. `*` is everyone.
          type: array
          items: {type: string}
        rootUrl: {description: Where `/` leads., type: string}
        notFoundUrl: {description: Where unknown keys lead., type: string}
        fallbackUrl:
          description: An older service, which gets unknown keys with their path and query, ahead of `notFoundUrl`.
          type: string
      required: [host, owners]
      examples: [{host: go.example.com, owners: [marketing], rootUrl: https://example.com/}]

    HostList:
      description: One list of blocked hosts.
      type: object
      properties:
        name: {description: Its name., type: string}
        hosts: {description: How many it holds., type: integer, format: int64, minimum: 0}
        updatedAt: {description: When it last changed., type: string, format: date-time}
      required: [name, hosts, updatedAt]
      examples: [{name: phishing, hosts: 48211, updatedAt: '2030-01-01T10:00:00Z'}]

    Cluster:
      description: The ring and the nodes.
      type: object
      properties:
        cluster: {description: The cluster's identity., type: string}
        epoch: {description: Grows with each change of the ring., type: integer, format: int64, minimum: 0}
        shards: {description: The shards., type: array, items: {$ref: '#/components/schemas/ShardStatus'}}
        move: {$ref: '#/components/schemas/Move', description: Only during a move.}
        nodes: {description: The nodes., type: array, items: {$ref: '#/components/schemas/Node'}}
        problem:
          description: Why the control shard could not be read. The rest is then what this node has cached.
          type: string
      required: [cluster, epoch, shards, nodes]

    ShardStatus:
      description: A shard's share and health.
      type: object
      properties:
        name: {description: The shard's name., type: string}
        location: {description: Where it is., type: string}
        control: {description: It holds the control records., type: boolean}
        partitions: {description: How many it has., type: integer, format: int64, minimum: 0}
        share: {description: Their part of all keys., type: number}
        target: {description: How many it has after the move., type: integer, format: int64, minimum: 0}
        up: {description: It responded to the health check., type: boolean}
        latencyMs: {description: How long that took., type: number}
        problem: {description: Why it did not., type: string}
      required: [name, location, control, partitions, share, target, up, latencyMs]

    Move:
      description: A move in progress.
      type: object
      properties:
        phase: {description: In this order., type: string, enum: [announce, prepare, copy, verify, clear]}
        started: {description: When it began., type: string, format: date-time}
        mover: {description: The node that does the work., type: string}
        rows: {description: How many this phase has done., type: integer, format: int64, minimum: 0}
        total:
          description: Of about this many, or 0 until they are counted.
          type: integer
          format: int64
          minimum: 0
        rate: {description: 'The recent rate, in rows per second.', type: integer, format: int64, minimum: 0}
        limit: {description: 'The throttle, or 0.', type: integer, format: int64, minimum: 0}
        secondsLeft: {description: 'An estimate, or 0 if there is none.', type: integer, format: int64, minimum: 0}
        waiting: {description: What it is waiting for., type: string}
        cancellable: {description: It can still be cancelled., type: boolean}
      required: [phase, started, mover, rows, total, rate, limit, secondsLeft, cancellable]

    Node:
      description: A member of the cluster.
      type: object
      properties:
        name: {description: Its name., type: string}
        position: {description: How far it has followed the cluster's changes., type: integer}
        lastSeen: {description: When it last reported., type: string, format: date-time}
        silent: {description: It has missed heartbeats., type: boolean}
        leaseEnds: {description: When it stops serving unless it reports again., type: string, format: date-time}
      required: [name, position, lastSeen, silent, leaseEnds]

    ShardList:
      description: The shards that the cluster is to have.
      type: object
      properties:
        shards: {description: 'All of them, old and new.', type: array, items: {$ref: '#/components/schemas/ShardSpec'}}
        rate:
          description: Rows per second to move, or 0 for no limit.
          type: [integer, 'null']
          format: int64
          minimum: 0
      required: [shards]
      additionalProperties: false

    ShardSpec:
      description: 'A shard: one of `path` and `cassandra`.'
      type: object
      properties:
        name: {description: The shard's name., type: string}
        path: {description: The directory of an embedded shard., type: [string, 'null']}
        cassandra: {description: A keyspace., anyOf: [{$ref: '#/components/schemas/Cassandra'}, {type: 'null'}]}
      required: [name]
      additionalProperties: false

    Cassandra:
      description: A keyspace, and how to reach it.
      type: object
      properties:
        hosts: {description: Contact points., type: array, items: {type: string}}
        keyspace: {description: The keyspace., type: string}
        replication:
          description: The replication factor in the local datacenter.
          type: [integer, 'null']
          format: int64
          minimum: 0
        datacenters:
          description: Instead, a factor for each datacenter.
          type: [object, 'null']
          additionalProperties: {type: integer, format: int64, minimum: 0}
        localDatacenter: {description: The datacenter that the nodes are in., type: [string, 'null']}
        allowUnsynced:
          description: Accepts hosts that acknowledge writes before syncing them.
          type: [boolean, 'null']
        username: {description: The user name to log in with., type: [string, 'null']}
        passwordFile:
          description: A file on each node that holds the password, which is never sent.
          type: [string, 'null']
        tls: {description: Turns TLS on., anyOf: [{$ref: '#/components/schemas/CassandraTLS'}, {type: 'null'}]}
      required: [hosts, keyspace]
      additionalProperties: false

    CassandraTLS:
      description: TLS toward Cassandra. Files are on each node.
      type: object
      properties:
        caFile: {description: The authorities to trust., type: [string, 'null']}
        certFile: {description: A client certificate., type: [string, 'null']}
        keyFile: {description: Its key., type: [string, 'null']}
        serverName: {description: The name that the hosts' certificates bear., type: [string, 'null']}
      additionalProperties: false

    Plan:
      description: What a move does.
      type: object
      properties:
        shards: {description: Old and new., type: array, items: {$ref: '#/components/schemas/PlannedShard'}}
        partitions: {description: How many move to another shard., type: integer, format: int64, minimum: 0}
        share: {description: Their part of all keys., type: number}
        control: {description: 'The shard that takes over the control records, if one does.', type: string}
        running: {description: The same move is in progress already., type: boolean}
      required: [shards, partitions, share, running]

    PlannedShard:
      description: A shard in a plan.
      type: object
      properties:
        name: {description: The shard's name., type: string}
        location: {description: Where it is., type: string}
        action:
          description: '`update` stores new connection settings.'
          type: string
          enum: [keep, add, remove, update]
        before: {description: Its partitions now., type: integer, format: int64, minimum: 0}
        after: {description: Its partitions afterwards., type: integer, format: int64, minimum: 0}
      required: [name, location, action, before, after]

    Backup:
      description: What a backup held.
      type: object
      properties:
        id: {description: Its identity., type: string}
        takenAt: {description: When it was created., type: string, format: date-time}
        rows: {description: How many rows it has., type: integer, format: int64, minimum: 0}
        omittedOneTimePastes:
          description: How many unexpired burn pastes were left out.
          type: integer
          format: int64
          minimum: 0
        usedUpOneTimeLinks:
          description: How many unused links with `maxClicks` 1 were restored as used up.
          type: integer
          format: int64
          minimum: 0
      required: [id, takenAt, rows, omittedOneTimePastes, usedUpOneTimeLinks]

    IndexRebuildRequest:
      description: One page of an index rebuild.
      type: object
      properties:
        cursor: {description: 'The `next` of the previous page. Without it, a rebuild starts.', type: [string, 'null']}
        rate:
          description: The most rows to scan per second, or 0 for no throttle. The default is 10,000.
          type: [integer, 'null']
          format: int64
          minimum: 0
      additionalProperties: false

    IndexRebuild:
      description: The progress of an index rebuild.
      type: object
      properties:
        id: {description: The target of its audit events., type: string}
        rows: {description: Rows of every kind scanned so far., type: integer, format: int64, minimum: 0}
        links:
          description: Links indexed so far, excluding deleted ones. A link that is moving may count twice.
          type: integer
          format: int64
          minimum: 0
        restarted:
          description: A shard move invalidated the scan. It starts again at `next`, with counts of 0.
          type: boolean
        next:
          description: The `cursor` of the next page. Continue until it is absent, even after an empty page.
          type: string
      required: [id, rows, links]

    ShlinkURL:
      description: A link as Shlink shows it.
      type: object
      properties:
        shortCode: {description: Its key., type: string}
        shortUrl: {description: The URL to hand out., type: string}
        longUrl: {description: The destination., type: string}
        dateCreated: {description: When it was created., type: string, format: date-time}
        tags: {description: 'Up to 32, of up to 128 bytes each.', type: array, items: {type: string}}
        meta:
          description: Its limits.
          type: object
          properties:
            validSince: {description: Terse serves a link from the start., type: 'null'}
            validUntil: {description: 'Its expiry, or `null`.', type: [string, 'null'], format: date-time}
            maxVisits:
              description: Its limit of visits, or `null`.
              type: [integer, 'null']
              format: int64
              minimum: 0
          required: [validSince, validUntil, maxVisits]
        visitsSummary:
          description: Its clicks.
          type: object
          properties:
            total: {description: All., type: integer, format: int64, minimum: 0}
            nonBots: {description: By people., type: integer, format: int64, minimum: 0}
            bots: {description: By crawlers., type: integer, format: int64, minimum: 0}
          required: [total, nonBots, bots]
        domain: {description: 'Its custom domain, or `null`.', type: [string, 'null']}
        title: {description: 'Its title, or `null`.', type: [string, 'null']}
        forwardQuery: {description: Adds the visit's query to the destination's., type: boolean}
        crawlable: {description: Always false., type: boolean}
        hasRedirectRules: {description: Always false., type: boolean}
      required:
        - shortCode
        - shortUrl
        - longUrl
        - dateCreated
        - tags
        - meta
        - visitsSummary
        - domain
        - title
        - forwardQuery
        - crawlable
        - hasRedirectRules

    ShlinkProblem:
      description: An error, with the members that Shlink adds.
      type: object
      properties:
        type: {description: A URI for the kind of problem. `about:blank` says that the status is enough., type: string}
        title: {description: The name of the status., type: string}
        status: {description: The HTTP status., type: integer}
        detail: {description: 'The cause, with any limit and its setting.', type: string}
        field: {description: The invalid field., type: string}
        invalidElements: {description: The invalid fields., type: array, items: {type: string}}
        expectedHeaders: {description: Where the token goes., type: array, items: {type: string}}
        shortCode: {description: The key that was not found., type: string}
        customSlug: {description: The alias that is taken., type: string}
        domain: {description: The domain of either., type: string}
      required: [type, title, status, detail]

    ShlinkHealth:
      description: Readiness as Shlink shows it.
      type: object
      properties:
        status: {description: Whether the node is ready., type: string, enum: [pass, fail]}
        version: {description: The release of Shlink that the responses follow., type: string}
      required: [status, version]
