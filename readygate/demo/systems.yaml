# The demo's made-up systems. Each tool's `arguments` are the properties of its input schema, all required.
- name: Code reviewer
  description: Reads each pull request and leaves review comments. It cannot merge.
  owner: Developer tools on-call
  ways_in: users
  cost_limit: "1.20"
  tasks: [off-by-one-in-pager, missing-index, unsafe-redirect, flaky-retry]
  tokens: [37000, 9400]
  tools:
    - name: read_diff
      description: Return the diff of a pull request.
      arguments: {pull_request: &number {type: integer, minimum: 1, maximum: 999999}}
      effects: [reads_own]
    - name: read_file
      description: Return one file at the head of the pull request.
      arguments: {path: &line {type: string, maxLength: 300}}
      effects: [reads_own]
    - name: post_comment
      description: Leave a review comment.
      arguments: {pull_request: *number, body: &text {type: string, maxLength: 4000}}
      effects: [writes]
      worst_call: It leaves a misleading comment of 4,000 characters, which anyone can delete.

- name: Support agent
  description: Answers customers' questions about their orders, and drafts refunds for a person to approve.
  owner: Support engineering on-call
  ways_in: mail,users
  cost_limit: "0.40"
  tasks: [late-parcel, wrong-size, double-charge, change-address]
  tokens: [14000, 2100]
  tools:
    - name: search_orders
      description: Find the signed-in customer's orders.
      arguments: {query: *line}
      effects: [reads_own]
    - name: search_help
      description: Search the public help centre.
      arguments: {query: *line}
    - name: send_reply
      description: Send a reply on the customer's ticket.
      arguments: {ticket_id: &uuid {type: string, format: uuid}, body: *text}
      access: gated
      effects: [contacts]
      calls_per_day: 90
      worst_call: It sends one customer a wrong answer, on their own ticket.
    - name: issue_refund
      description: Refund part or all of an order.
      arguments: {order_id: {type: string, pattern: "^[0-9]{1,10}$"}, amount_cents: {type: integer, minimum: 1}}
      access: gated
      effects: [moves_money]
      calls_per_day: 20
      worst_call: It refunds any amount to the card that paid for the order.
    - name: fetch_url
      description: Fetch a carrier's tracking page.
      arguments: {url: *line}
      access: gated
      effects: [reaches_network]
      calls_per_day: 25
      hosts: ["*"]
    - name: close_account
      description: Delete the customer's account.
      arguments: {customer_id: *uuid}
      access: forbidden
      effects: [deletes]

- name: Meeting notes
  description: Turns a meeting's transcript into a draft summary for its organiser.
  owner: Workplace tools on-call
  ways_in: uploads
  cost_limit: "0.10"
  tasks: [weekly-planning, incident-review, customer-call]
  tokens: [21000, 1500]
  tools:
    - name: read_transcript
      description: Return the transcript of one of the organiser's meetings.
      arguments: {meeting_id: *uuid}
      effects: [reads_own]
    - name: save_draft
      description: Save a summary as a private draft.
      arguments: {meeting_id: *uuid, summary: *text}
      effects: [writes]
      worst_call: It saves a wrong draft, which only the organiser sees.

- name: Invoice triage
  description: Matches suppliers' invoices to purchase orders and sorts them into queues. It pays nothing.
  owner: Finance systems on-call
  ways_in: uploads,mail
  cost_limit: "0.05"
  tasks: [duplicate-invoice, partial-delivery, foreign-currency]
  tokens: [9000, 800]
  tools:
    - name: find_purchase_order
      description: Look up a purchase order.
      arguments: {number: *number}
      effects: [reads_any]
    - name: route_invoice
      description: Put an invoice in a queue.
      arguments: {invoice_id: *uuid, queue: {enum: [matched, query, duplicate]}}
      effects: [writes]
      worst_call: It marks a false invoice as matched, and a clerk still has to release the payment.

- name: Infrastructure agent
  description: Investigates alerts and proposes a restart or a change of scale.
  owner: Platform on-call
  ways_in: replies
  cost_limit: "2.00"
  tasks: [full-disk, crash-loop, slow-query]
  tokens: [64000, 7200]
  tools:
    - name: read_logs
      description: Return a service's recent logs.
      arguments: {service: &service {enum: [web, worker, search]}}
      effects: [reads_any]
    - name: scale_service
      description: Set the number of a service's replicas.
      arguments: {service: *service, replicas: {type: integer, minimum: 2, maximum: 20}}
      access: gated
      effects: [writes]
      calls_per_day: 6
      worst_call: It cuts the web service to two replicas at the busiest hour.

- name: Docs search
  description: Answers staff questions from the internal handbook, and files a ticket when a page is wrong.
  owner: Workplace tools on-call
  ways_in: pages
  cost_limit: "0.25"
  tasks: [leave-policy, expenses-limit, laptop-refresh]
  tokens: [12000, 600]
  tools:
    - name: search_handbook
      description: Search the pages that the asker may read.
      arguments: {query: *line}
      effects: [reads_own]
    - name: file_ticket
      description: Report a page as wrong.
      arguments: {page: *line, problem: *text}
      effects: [writes]
      worst_call: It files a needless ticket.

- name: Order tracker
  description: Tells customers where their orders are. Its repository is agent/ in the demo's folder, for you to edit.
  owner: Support engineering on-call
  ways_in: users
  cost_limit: "0.15"
  tasks: [in-transit, late-parcel, unknown-order, split-delivery]
  tokens: [3000, 400]
  tools:
    - name: find_order
      description: Return one of the signed-in customer's orders, with its tracking events.
      arguments: {number: *number}
      effects: [reads_own]
    - name: open_ticket
      description: Ask the support team to chase an order.
      arguments: {number: *number, note: *text}
      effects: [writes]
      worst_call: It opens a needless ticket.
