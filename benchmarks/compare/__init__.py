"""helpkin beside the OpenAI Agents SDK, LangGraph swarm and pydantic-ai: `python -m benchmarks.compare`.

The model is scripted. It never errs, thinks or makes two calls at once, its delay does not grow with the prompt, and
four characters count as a token. So the figures compare designs: they say nothing of the quality of answers, and
predict no real bill or wait.

Everyone has the same agents, models, effort, tools, records and article search (`roster`, `backend`), and one model
plays them all by one policy (`model`). The peers share one host application (`host`). It answers nothing by itself
that a customer types, unless staff have the conversation; cards and their notices cost no call. The tuned peer does
more in code (`peers.tuned`). No peer keeps tickets, an outbox or a spending cap, or checks its replies; helpkin does.
"""
