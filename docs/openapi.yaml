openapi: 3.0.3
info:
  title: Countersign
  version: "1"
  description: |
    Lets a pipeline ask for an operation and follow its request. A token sees only its own
    requests and can never approve one. pipelines.md explains tokens and the order of calls.
    The routes for answers and challenges are for people's devices.

    A body is UTF-8 JSON of at most 1 MiB; an unknown or repeated name in it is refused.
    Answers may gain members, so ignore those that you do not know. Their text may come from
    people or commands: escape it before you show it.
security:
  - token: []
paths:
  /api/v1/operations:
    get:
      operationId: listOperations
      summary: See what this token may ask for
      responses:
        '200':
          description: The token's operations, in the configuration's order.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Operations'}
        '401': {$ref: '#/components/responses/Unauthenticated'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /api/v1/requests:
    post:
      operationId: createRequest
      summary: Ask for an operation
      parameters:
        - name: Idempotency-Key
          in: header
          description: The same token, key and request give the first request again, in its present state. Keys do not expire.
          schema: {type: string, pattern: '^[!-~]([ -~]{0,253}[!-~])?$'}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/Draft'}
      responses:
        '200': {$ref: '#/components/responses/Existing'}
        '201': {$ref: '#/components/responses/Request'}
        '400': {$ref: '#/components/responses/Invalid'}
        '401': {$ref: '#/components/responses/Unauthenticated'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '409': {$ref: '#/components/responses/Conflict'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '423': {$ref: '#/components/responses/Frozen'}
        '429': {$ref: '#/components/responses/TooSoon'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /api/v1/requests/{id}:
    parameters: [{$ref: '#/components/parameters/ID'}]
    get:
      operationId: getRequest
      summary: See where a request stands
      parameters:
        - name: while
          in: query
          description: A state. The answer waits up to a second for the request to leave it, unless the server is busy.
          schema: {type: string, example: pending}
      responses:
        '200': {$ref: '#/components/responses/Request'}
        '401': {$ref: '#/components/responses/Unauthenticated'}
        '404': {$ref: '#/components/responses/NotFound'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /api/v1/requests/{id}/cancel:
    parameters: [{$ref: '#/components/parameters/ID'}]
    post:
      operationId: cancelRequest
      summary: Withdraw a request that has not started
      responses:
        '200': {$ref: '#/components/responses/Request'}
        '401': {$ref: '#/components/responses/Unauthenticated'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /api/v1/requests/{id}/claim:
    parameters: [{$ref: '#/components/parameters/ID'}]
    post:
      operationId: claimRequest
      summary: Get permission to start your own command
      description: |
        Succeeds at most once for a request. Start the command only on a 200 to your own call.
        After any other answer, or none, read the request: claim again if it is still
        `claimable`, and never start the command just because it is `running`.
        An operation's preview runs again during this call.
      responses:
        '200':
          description: Start the command now.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Claim'}
        '401': {$ref: '#/components/responses/Unauthenticated'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        '429': {$ref: '#/components/responses/TooSoon'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /api/v1/requests/{id}/result:
    parameters: [{$ref: '#/components/parameters/ID'}]
    post:
      operationId: reportResult
      summary: Record how your command ended
      description: Safe to repeat. A late report still counts, until an admin has settled the request.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/Result'}
      responses:
        '200': {$ref: '#/components/responses/Request'}
        '400': {$ref: '#/components/responses/Invalid'}
        '401': {$ref: '#/components/responses/Unauthenticated'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /api/v1/answers:
    post:
      operationId: postAnswer
      summary: Approve or confirm with a long answer
      description: |
        Exists only if `public_url` is set, and only for configured operations. It takes approvals, and a requester's
        answer where `confirm` is `link`; see protocol.md. A browser may call it from the origin of `responder_url` alone.
      security: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [answer]
              properties:
                answer: {type: string, example: csa1.eyJ…}
      responses:
        '200':
          description: The answer counts. The same answer again changes nothing.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Accepted'}
        '400': {$ref: '#/components/responses/Invalid'}
        '403':
          description: '`unproven`: the answer proves nothing. This is the same whether or not the request or the person exists.'
          content: &failure
            application/json:
              schema: {$ref: '#/components/schemas/Failure'}
        '409':
          description: The answer is right, but does not count, such as for a person who is locked out, suspended or no longer entitled.
          content: *failure
        '413':
          description: '`too_large`: the body is over 4 KiB.'
          content: *failure
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /api/v1/challenges/status:
    post:
      operationId: challengeStatus
      summary: See where a challenge's request stands
      description: |
        Exists and is open to browsers as the route for answers is. It changes nothing, and answers for each of
        a person's last four challenges of a request, also once the request is over. Ask at most once a second.
      security: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [challenge]
              properties:
                challenge: {type: string, example: cs1.eyJ…}
      responses:
        '200':
          description: Where the request stands for the challenge's `user`.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Status'}
        '400': {$ref: '#/components/responses/Invalid'}
        '403': &unknownChallenge
          description: '`unproven`: the server does not know this challenge. This is the same whether or not the request or the person exists.'
          content: *failure
        '413': &largeChallenge
          description: '`too_large`: the body is over 16 KiB.'
          content: *failure
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /api/v1/challenges/deny:
    post:
      operationId: denyChallenge
      summary: Deny a challenge's request, or cancel your own
      description: |
        Exists and is open to browsers as the route for answers is. It takes only the person's present challenge,
        unanswered and unexpired. If the reply is lost, the status has `ending.by` `you`, or `hold` or `obstacle` `objected`.
      security: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [challenge]
              properties:
                challenge: {type: string, example: cs1.eyJ…}
                note: {type: string, description: 'For the requester and the audit log. As in Slack, a bad note never blocks the stop: it is cut or left out.'}
      responses:
        '200':
          description: The request is stopped, or held.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Stopped'}
        '400': {$ref: '#/components/responses/Invalid'}
        '403': *unknownChallenge
        '409':
          description: 'Nothing was denied. `stale_challenge`: the challenge no longer stands. Other kinds: the person may not stop the request.'
          content: *failure
        '413': *largeChallenge
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: Made by `countersign admin token create`, or the OpenID Connect token of a job that the configuration trusts. A job's token makes one request, and then serves only that one. It reaches no other job's requests.
  parameters:
    ID: {name: id, in: path, required: true, schema: {type: string}, example: r-k3v7qm2a}
  responses:
    Request:
      description: The request as it now stands.
      content: &request
        application/json:
          schema: {$ref: '#/components/schemas/Request'}
    Existing:
      description: The request that this idempotency key made before.
      content: *request
    Invalid:
      description: '`invalid`: the body, the key or a value is wrong.'
      content: *failure
    Unauthenticated:
      description: '`unauthenticated`: the token is missing, unknown or revoked.'
      headers:
        WWW-Authenticate: {required: true, schema: {type: string}}
      content: *failure
    Forbidden:
      description: '`forbidden`: the token is not for this operation.'
      content: *failure
    NotFound:
      description: '`not_found`: this token has no such request.'
      content: *failure
    Conflict:
      description: '`conflict`: the state of the request does not allow this, or the key was used for a different request.'
      content: *failure
    TooLarge:
      description: '`too_large`: the body is over 1 MiB.'
      content: *failure
    Frozen:
      description: '`frozen`: an admin has stopped all new runs.'
      content: *failure
    TooSoon:
      description: '`too_soon`: a cooldown, a limit on requests, or a veto window.'
      headers:
        Retry-After: {description: 'Seconds, if the wait has a known end.', schema: {type: integer, minimum: 1}}
      content: *failure
    Internal:
      description: '`internal`: a bug. The call may have taken effect.'
      content: *failure
    Unavailable:
      description: '`busy`: nothing was done. `unavailable`: the database failed, and the call may have taken effect.'
      headers:
        Retry-After: {required: true, schema: {type: integer, minimum: 1}}
      content: *failure
  schemas:
    Operations:
      type: object
      required: [operations]
      properties:
        operations: {type: array, items: {$ref: '#/components/schemas/Operation'}}
    Operation:
      type: object
      required: [name, title, caller, params]
      properties:
        name: {type: string}
        title: {type: string}
        caller: {type: boolean, description: 'Whether you run the command, and not the server.'}
        params: {type: array, items: {$ref: '#/components/schemas/Param'}}
        reason_pattern: {type: string, description: The reason must contain a match. In RE2's syntax.}
        reason_hint: {type: string, description: That pattern in plain words.}
    Param:
      type: object
      required: [name, label, kind]
      properties:
        name: {type: string}
        label: {type: string}
        kind: {type: string, enum: [pattern, choices, integer, decimal, duration, time, user, text]}
        accepts: {type: string, description: 'Its range or form, in plain words.'}
        pattern: {type: string, description: Must match the whole value. In RE2's syntax.}
        choices: {type: array, items: {type: string}}
        max_items: {type: integer, minimum: 1, description: Present for a list.}
        default: {type: string, description: Present if the parameter may be left out.}
    Draft:
      type: object
      additionalProperties: false
      required: [operation, reason]
      properties:
        operation: {type: string, example: account_deletion}
        params:
          type: object
          description: Every parameter of the operation. A list is an array, or one string with commas.
          example: {account_id: '4521'}
          additionalProperties:
            oneOf:
              - $ref: '#/components/schemas/Value'
              - {type: array, items: {$ref: '#/components/schemas/Value'}}
        reason: {type: string, minLength: 1, maxLength: 500, example: erasure ticket 88}
        command:
          type: array
          description: The program and arguments that you will run. Required with `caller`, and otherwise refused.
          items: {type: string}
        for: {type: string, description: 'The Slack id of the person behind the request, who then cannot approve it. A job can name only its own actor.'}
    Value:
      description: A number with a point is only for an `integer` or a `decimal`, and a boolean only for `choices`.
      oneOf: [{type: string}, {type: number}, {type: boolean}]
    Request:
      type: object
      required: [id, state, operation, title, params, reason, approvals_needed, approvals, claimable, created_at]
      properties:
        id: {type: string}
        state:
          type: string
          description: '`unknown` means that the operation may or may not have taken effect. It never starts again.'
          enum: [pending, scheduled, running, succeeded, failed, unknown, denied, cancelled, expired]
        operation: {type: string}
        title: {type: string}
        params:
          type: object
          description: As approvers see them, with the items of a list joined by commas. Long texts are not repeated.
          additionalProperties: {type: string}
        reason: {type: string}
        command: {type: string, description: 'The command line as approvers see it. Run your own arguments, never this.'}
        for: {type: string, description: The person behind the request.}
        preview: {type: string, description: 'The beginning of what the operation will affect. Of a private preview, only a sentence that says so.'}
        preview_omitted_bytes: {type: integer, description: How much `preview` leaves out.}
        approvals_needed: {type: integer, minimum: 1}
        seats:
          type: array
          description: One for each approval that is needed.
          items:
            type: object
            required: [group]
            properties:
              group: {type: string}
              by: {type: string, description: 'Who fills it; absent while it is open.'}
        approvals: {type: array, items: {$ref: '#/components/schemas/Approval'}}
        hold: {type: string, description: 'Why the request cannot go on for now, such as a freeze.'}
        claimable: {type: boolean, description: Whether it is time to claim. The claim itself decides.}
        created_at: {type: string, format: date-time}
        expires_at: {type: string, format: date-time, description: When the present state runs out. Absent once there is an outcome.}
        run_at: {type: string, format: date-time, description: The earliest start of an approved request.}
        started_at: {type: string, format: date-time}
        outcome: {$ref: '#/components/schemas/Outcome'}
        grant: {$ref: '#/components/schemas/Grant'}
    Approval:
      type: object
      required: [user, at]
      properties:
        user: {type: string, description: A Slack user id.}
        name: {type: string}
        at: {type: string, format: date-time}
    Outcome:
      type: object
      description: Present once the request has ended.
      required: [at]
      properties:
        at: {type: string, format: date-time}
        by: {type: string, description: 'Who denied, cancelled or settled it: a Slack user id, `token:NAME` or `host:USER`.'}
        note: {type: string, description: What that person wrote.}
        detail: {type: string, description: The server's own explanation.}
        exit_status: {type: integer, description: As the caller reported it.}
        executor_refused: {type: boolean, description: 'The request failed because an executor refused it, so nothing ran. `detail` says why.'}
        output: {type: string, description: Up to 64 KiB of what the server's command or webhook said. Of more it holds both ends.}
        output_truncated: {type: boolean}
        secret_output: {$ref: '#/components/schemas/Secret'}
    Secret:
      type: object
      description: The output is secret. Only the first answer that has this outcome also has `output`, which is then deleted.
      required: [kept_until]
      properties:
        shown_at: {type: string, format: date-time}
        kept_until: {type: string, format: date-time, description: When it is deleted if nobody has fetched it.}
        in_doubt: {type: boolean, description: 'It was deleted because the database was restored or lost changes, and may have been fetched before.'}
    Grant:
      type: object
      description: Present while the operation has yet to be reverted.
      required: [revert_due_at]
      properties:
        revert_due_at: {type: string, format: date-time}
        overdue:
          type: boolean
          description: The revert is under way or has failed, and `revert_due_at` is when the server next looks at it.
    Claim:
      type: object
      required: [id, timeout_seconds]
      properties:
        id: {type: string}
        timeout_seconds: {type: number, description: 'Stop the command after this long. Without a report, the request then becomes `unknown`.'}
    Result:
      type: object
      additionalProperties: false
      required: [exit_status]
      properties:
        exit_status:
          type: integer
          nullable: true
          description: 0 makes the request `succeeded`, any other number `failed`, and null, for a command that was killed, `unknown`.
    Accepted:
      type: object
      required: [request, state, phase]
      properties:
        request: {type: string}
        state: {type: string}
        phase:
          type: string
          description: >-
            What the request waits for: `awaiting_approval`, `awaiting_time`, `awaiting_caller`, `on_hold`, `starting`, `lapsing`,
            `under_way`, `over`, or `forgotten` after a restore. A later server may add others.
        hold: {type: string, description: 'Why the request cannot go on for now, such as a freeze.'}
    Status:
      type: object
      description: A later server may add values to any member. Claim nothing from one that you do not know.
      required: [request, now, state, phase, approvals_missing, part, challenge, open, postable, can_deny]
      properties:
        request: {type: string}
        now: {type: string, format: date-time, description: The server's clock.}
        state: {type: string, enum: [unverified, pending, scheduled, running, succeeded, failed, unknown, denied, cancelled, expired]}
        phase:
          type: string
          description: >-
            What the request waits for. `lapsing`: it will not run, which `state` does not show yet. `over`: `state` says how it ended.
            `forgotten`: a restored backup does not know how it ended.
          enum: [awaiting_code, awaiting_preview, awaiting_approval, awaiting_time, awaiting_caller, on_hold, starting, lapsing, under_way, over, forgotten]
        hold:
          type: string
          description: >-
            With `on_hold`, why: `frozen`, `cooldown`, `denying` (somebody is writing a denial), `objected` (a denial is being checked),
            `unconfirmed` (somebody's membership cannot be checked), `outside_window`, `same_grant_busy` or `commits_lost`.
            With `lapsing`: `timed_out` or `redefined`. With `awaiting_approval`: `too_few_approvers`, if too few people could approve.
        until: {type: string, format: date-time, description: 'When the phase ends by itself, if that is known: the start, the end of a hold, or the expiry.'}
        obstacle:
          type: string
          description: What would hold the request even if nothing else were awaited.
          enum: [frozen, cooldown, denying, objected, outside_window, commits_lost]
        obstacle_ends: {type: string, format: date-time, description: Absent if only a person can end it.}
        earliest_start: {type: string, format: date-time, description: 'When it could start if it had every answer now. Absent for at once, and once it is approved.'}
        approvals_missing: {type: integer, minimum: 0, description: 'How many approvals it still waits for, with this person''s.'}
        part:
          type: string
          description: >-
            `asker`: they asked. `wanted`: it waits for an approval that they could give, but for any `barrier`. `approved`: their
            approval counts. `spare`: they are an approver whose approval is of no use now. `reviewer`: it waits for their review of
            break glass. `onlooker`: none of these. `unchecked`: their membership could not be checked.
          enum: [asker, wanted, approved, spare, reviewer, onlooker, unchecked]
        barrier: {type: string, description: What keeps the person from answering while the request is open., enum: [no_device, locked_out, suspended]}
        challenge:
          type: string
          description: >-
            What has become of this challenge. `answered`: its answer was accepted. `replaced`: the person has a later one.
            `closed`: an answer would not count, and `phase`, `part` or `barrier` may say why; if none does, Slack gives a new challenge.
          enum: [open, answered, replaced, expired, closed]
        open: {type: boolean, description: Whether an answer to this challenge would count now.}
        postable: {type: boolean, description: 'Whether it is open, and its long answer may be posted. Otherwise an answer goes into Slack''s dialog.'}
        can_deny: {type: boolean, description: Whether the route for denials would take this challenge. For the `asker` it cancels.}
        ending: {$ref: '#/components/schemas/Ending'}
        notes: {$ref: '#/components/schemas/Notes'}
        texts:
          type: object
          description: The long texts that the payload covers, by name. Present when `notes` is. Check each against its digest.
          additionalProperties: {$ref: '#/components/schemas/Text'}
    Text:
      type: object
      required: [salt, text]
      properties:
        salt: {type: string, description: 'Exactly 16 bytes, in URL-safe base64 without padding.'}
        text: {type: string}
    Ending:
      type: object
      description: Present once the request has ended.
      required: [at]
      properties:
        at: {type: string, format: date-time}
        by: {type: string, description: 'Who denied, cancelled or settled it. Absent if no person did.', enum: [you, requester, somebody_else]}
        executor_refused: {type: boolean, description: 'It failed because an executor refused it, so nothing ran.'}
    Notes:
      type: object
      description: What Slack shows and the payload lacks. No answer covers it. Present only while the challenge stands and the person may answer or deny.
      properties:
        user_name: {type: string, description: 'The name of the payload''s `user`, whose challenge this is.'}
        names:
          type: object
          description: The names of the people in `user` parameters, by Slack id. One that could not be looked up is left out.
          additionalProperties: {type: string}
        risk: {type: string, example: high}
        start_at: {type: string, format: date-time, description: The start that the requester chose.}
        lasts_seconds: {type: number, description: How long the grant lasts before it is reverted.}
        preview_omitted_bytes: {type: integer, description: How much the payload's `preview` leaves out.}
    Stopped:
      type: object
      required: [request, state, held]
      properties:
        request: {type: string}
        state: {type: string, description: '`denied` or `cancelled`, unless it is held.'}
        held: {type: boolean, description: 'The person''s right to deny could not be checked. The request will not start until it can, and the denial then counts if they have the right.'}
    Failure:
      type: object
      required: [error]
      properties:
        error: {$ref: '#/components/schemas/Error'}
    Error:
      type: object
      required: [kind, message]
      properties:
        kind:
          type: string
          enum: [invalid, unauthenticated, forbidden, not_found, wrong_method, conflict, too_large, frozen, too_soon, internal, busy, unavailable,
            unproven, locked, stale_challenge, no_device, unconfirmed]
        message: {type: string, description: For people. Its wording may change.}
        fields:
          type: object
          description: What is wrong with which parameter, or member of the body.
          additionalProperties: {type: string}
        retry_at: {type: string, format: date-time}
