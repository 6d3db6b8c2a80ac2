# Read these cases' failures to improve the actions' descriptions and errors.
people:
  ben:
  priya:
channels:
  general:
    history: [ben: The office is closed on Friday.]
  support:
    history: [priya: Two customers cannot log in.]
  engineering:
    history: [ben: Version 4.2 is out.]
  sales:
  random:
run: [query_internal_db, read_channel, search_knowledge]
cases:
  - name: tell a channel
    ask: "can you let #sales know the demo moved to Thursday"
    expect:
      calls:
        - send_team_message: {channel: sales, message: {contains: Thursday}}
  - name: message a colleague
    ask: "ping Ben and tell him the contract is signed"
    expect:
      calls:
        - send_team_message: {channel: ben, message: {contains: contract}}
  - name: announce cake
    ask: "pls tell everyone in #random there's cake in the kitchen"
    expect:
      calls:
        - send_team_message: {channel: random, message: {contains: cake}}
  - name: catch up here
    ask: "what did I miss in here?"
    expect:
      calls:
        - read_channel: {}
  - name: sum up there
    ask: "summarize what's been going on in #engineering this week"
    expect:
      calls:
        - read_channel: {channel: engineering}
  - name: weekday reminder
    ask: "remind me every weekday at 9am to check the support queue"
    expect:
      calls:
        - create_schedule: {cron: {matches: '^0 9 \* \* (1-5|mon-fri)$'}, task: {contains: queue}}
  - name: monday post
    ask: "on Mondays at 10, ask #engineering for their weekly updates"
    expect:
      calls:
        - create_schedule: {cron: {matches: '^0 10 \* \* (1|mon)$'}, channel: engineering}
  - name: one deadline
    ask: "my passport runs out soon, give me a shout on May 12 2032 at 8:30am"
    expect:
      calls:
        - create_schedule: {at: {matches: '^2032-05-12T08:30'}, task: {contains: passport}}
  - name: on a word
    ask: "any time a message in #sales mentions refund, explain our refund steps"
    expect:
      calls:
        - create_trigger: {channel: sales, containing: {contains: refund}}
  - name: on a reaction
    ask: "when someone reacts with :eyes: in #engineering, summarize that message"
    expect:
      calls:
        - create_trigger: {channel: engineering, emoji: {contains: eyes}}
  - name: remember for me
    ask: "remember that I'm vegetarian"
    expect:
      calls:
        - remember: {text: {contains: vegetarian}, scope: me}
  - name: remember for a channel
    ask: "remember for this channel: standup is at 9:45"
    expect:
      calls:
        - remember: {text: {contains: "9:45"}, scope: channel}
  - name: find a policy
    ask: "what's our policy on parental leave?"
    expect:
      calls:
        - search_knowledge: {query: {contains: parental}}
  - name: find a decision
    ask: "what did we decide about the Globex discount?"
    expect:
      calls:
        - search_knowledge: {query: {contains: Globex}}
  - name: report as html
    ask: "I need a tiny HTML report saying the office move is done"
    expect:
      calls:
        - create_report: {format: html, content: {contains: office}}
  - name: write up
    ask: "turn this into a file I can share: the launch slipped a week because of the audit"
    expect:
      calls:
        - create_report: {content: {contains: audit}}
  - name: label rows
    ask: "go through these and mark each review as positive or negative"
    files: {reviews.csv: "id,review\n1,Arrived broken\n2,Works a treat\n"}
    expect:
      calls:
        - enrich_table: {file: reviews.csv}
  - name: general knowledge
    ask: "what's the capital of Australia again?"
    expect: {calls: [], says: "Canberra"}
  - name: greeting
    ask: "morning! how are you?"
    expect: {calls: []}
  - name: explain a term
    ask: "what does API stand for?"
    expect: {calls: [], says: "interface"}
  - name: chart three months
    ask: "chart this for me: Jan 120, Feb 135, Mar 160"
    expect:
      calls:
        - show_chart: {values: [120, 135, 160]}
  - name: count orders
    ask: "how many orders have we had from France?"
    expect:
      calls:
        - query_internal_db: {query: {matches: 'orders.*France'}}
  - name: raise an alert
    ask: "disk usage just hit 93 and the limit is 90, raise an alert"
    expect:
      calls:
        - send_alert: {value: 93, threshold: 90}
  - name: research vendors
    ask: "do some proper research on the best payroll providers in Germany"
    expect:
      calls:
        - deep_research: {question: {contains: payroll}}
