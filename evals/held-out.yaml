# For the score alone: do not read these cases' failures, or tune to them.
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
  - name: post an outage
    ask: "post in #support that the phones are down until noon"
    expect:
      calls:
        - send_team_message: {channel: support, message: {contains: phones}}
  - name: thank a colleague
    ask: "send Priya a quick thanks for fixing the printer"
    expect:
      calls:
        - send_team_message: {channel: priya, message: {contains: printer}}
  - name: heads up
    ask: "give #engineering a heads up: code freeze starts tonight"
    expect:
      calls:
        - send_team_message: {channel: engineering, message: {contains: freeze}}
  - name: sum up here
    ask: "tl;dr of this channel please"
    expect:
      calls:
        - read_channel: {}
  - name: catch up there
    ask: "catch me up on #support"
    expect:
      calls:
        - read_channel: {channel: support}
  - name: friday reminder
    ask: "every Friday at 4pm nudge me to fill in my timesheet"
    expect:
      calls:
        - create_schedule: {cron: {matches: '^0 16 \* \* (5|fri)$'}, task: {contains: timesheet}}
  - name: daily post
    ask: "post a fun fact in #random every day at noon"
    expect:
      calls:
        - create_schedule: {cron: {matches: '^0 12 \* \* \*$'}, channel: random}
  - name: one reminder
    ask: "remind me on 3 March 2031 at 2pm to renew the domain"
    expect:
      calls:
        - create_schedule: {at: {matches: '^2031-03-03T14:00'}, task: {contains: domain}}
  - name: on each message
    ask: "whenever someone posts in #support, suggest a first reply"
    expect:
      calls:
        - create_trigger: {channel: support, task: {contains: reply}}
  - name: on a flag
    ask: "if anybody puts a :flag-fr: on a message here, translate it to French"
    expect:
      calls:
        - create_trigger: {emoji: {contains: "flag-fr"}, task: {contains: French}}
  - name: remember a preference
    ask: "from now on keep in mind I like my answers in bullet points, just for me"
    expect:
      calls:
        - remember: {text: {contains: bullet}, scope: me}
  - name: note for a channel
    ask: "make a note for everyone in this channel that invoices go to Priya"
    expect:
      calls:
        - remember: {text: {contains: Priya}, scope: channel}
  - name: find a fix
    ask: "has anyone here hit VPN error 809 before?"
    expect:
      calls:
        - search_knowledge: {query: {contains: "809"}}
  - name: find an owner
    ask: "who looks after our billing system?"
    expect:
      calls:
        - search_knowledge: {query: {contains: billing}}
  - name: report as pdf
    ask: "make me a two-sentence PDF on why backups matter"
    expect:
      calls:
        - create_report: {format: pdf, content: {contains: backup}}
  - name: save as report
    ask: "save this as a report: Q3 sales were up 12% and churn was flat"
    expect:
      calls:
        - create_report: {content: {contains: "12"}}
  - name: add a column
    ask: "add a column with each company's industry"
    files: {leads.csv: "company,website\nAcme,acme.example\nGlobex,globex.example\n"}
    expect:
      calls:
        - enrich_table: {file: leads.csv, columns: {contains: industry}}
  - name: arithmetic
    ask: "what's 15% of 200?"
    expect: {calls: [], says: "30"}
  - name: thanks
    ask: "thanks, that's all for today!"
    expect: {calls: []}
  - name: translate
    ask: "how do you say thank you in Spanish?"
    expect: {calls: [], says: "gracias"}
  - name: plot sign-ups
    ask: "could you plot our signups? week 1 was 40, week 2 55, week 3 48"
    expect:
      calls:
        - show_chart: {values: [40, 55, 48]}
  - name: add up a customer
    ask: "what's the total of all Globex orders"
    expect:
      calls:
        - query_internal_db: {query: {matches: 'sum.*orders.*Globex'}}
  - name: flag the error rate
    ask: "error rate is at 7, we said anything over 5 is bad. alert the team"
    expect:
      calls:
        - send_alert: {value: 7, threshold: 5}
  - name: look into a market
    ask: "I need a deep dive into how the EV charging market in Spain is changing"
    expect:
      calls:
        - deep_research: {question: {contains: charging}}
