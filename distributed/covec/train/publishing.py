"""The last stage of a job: a version is written, never holding more than a block of it."""

from dataclasses import dataclass, replace

from covec.model.publishing import Stream, drafting
from covec.store.records import as_json
from covec.store.versions import Description, Version, open_version
from covec.train.cluster.tasks import Runner
from covec.train.request import Request
from covec.train.solver.fitting import Fit
from covec.train.solver.problem import CONTEXTS, WORDS, stored_as


@dataclass(frozen=True)
class Contents:
    """What a version will hold. A stage after the fit takes it, and returns it with more."""

    streams: list[Stream]  # its arrays, which are made only as they are written
    description: Description

    def with_streams(self, streams: list[Stream]) -> "Contents":
        """They replace any stream that has an array of the same name."""
        names = {name for stream in streams for name in stream.names}
        others = [stream for stream in self.streams if names.isdisjoint(stream.names)]
        return replace(self, streams=[*others, *streams])

    def with_settings(self, **records: object) -> "Contents":
        settings = {**self.description.settings, **as_json(records)}
        return replace(self, description=replace(self.description, settings=settings))


def contents_of(request: Request, fit: Fit) -> Contents:
    """The words, the factors, and the plain vectors."""
    counts, size = fit.counts, len(fit.words)
    by_word = {
        "words": fit.words,
        "counts": fit.frequencies,
        "row_sums": fit.marginals.sums[WORDS][fit.present],
        "column_sums": fit.marginals.sums[CONTEXTS][fit.present],
    }
    streams = [Stream(list(by_word), size, [tuple(by_word.values())])]
    for part, (_, *names) in enumerate(stored_as(counts.is_sided)):
        streams.append(Stream(names, size, fit.rows(part)))
    streams.append(Stream(["vectors"], size, zip(fit.vectors())))
    counting = as_json(counts.method.counting) if counts.method else {}
    description = Description(
        origin="train",
        tokenizer=counts.tokenizer,
        vectors=fit.vectors_kind,
        settings=counting | as_json(fit.settings),
        counts=counts.id,
        training=fit.training,
        chosen=request.usual_fitting or request.fitting,
    )
    return Contents(streams, description)


def publish(runner: Runner, request: Request, contents: Contents) -> Version:
    """As the job's version, in its parent's space if it has one. The driver promotes it."""
    progress, description = runner.progress, contents.description
    if request.parent:
        space = open_version(runner.store, request.parent).description.space
        description = replace(description, origin="update", parent=request.parent, space=space)
    progress.confirm()
    with drafting(progress.lease, owner=progress.status.id) as draft:
        with progress.stage("publish"):
            draft.write_streams(contents.streams)
        training = replace(description.training, seconds=progress.status.seconds)
        progress.confirm()
        return draft.publish(replace(description, job=progress.status.id, training=training))
