"""Jobs: a table goes in, each row is put to the model, and the table comes back with new columns.

job = await jobs.draft("an id", OPERATOR, Path("firms.csv"), Spec(task, columns))
preview = await jobs.sample(job.id)
await jobs.start(job.id, approved_by=OPERATOR.person)
job = await jobs.run(job.id, on_progress)
if job.done:
    await jobs.write_result(job.id, Path("out.csv"))
"""
