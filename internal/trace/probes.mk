# The Java half of exact tracing, which the library embeds.
