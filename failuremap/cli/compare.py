from __future__ import annotations

import click

from failuremap.cli.options import format_option, report_option


@click.command()
@click.argument("first", metavar="A.json", type=click.Path(readable=False))
@click.argument("second", metavar="B.json", type=click.Path(readable=False))
@click.option(
    "--metric",
    metavar="NAME",
    help="solved@K, pass@K, pass_variants@K or pass_extra@K. A grade's bare name means that at 1.  "
    "[default: solved@1 if both reports have it, else pass@1]",
)
@format_option("text", "json")
@report_option
def compare(first: str, second: str, metric: str | None, form: str, output: str | None) -> None:
    """Set two reports of score side by side, and say whether the difference may be noise.

    \b
    Example:
      fmap score before.jsonl --format json -o a.json
      fmap score after.jsonl --format json -o b.json
      fmap compare a.json b.json --metric pass_variants@1
    """
    from failuremap.cli.reporting import report_destination
    from failuremap.corpus.score_reports import read_score_report
    from failuremap.output.views.compared_scores import print_difference, write_difference
    from failuremap.output.views.terminal import Terminal
    from failuremap.rules.grading.comparing import compared, metric_in

    chosen = None if metric is None else metric_in(metric)
    with report_destination(output, inputs=[first, second]) as stream:
        result = compared(read_score_report(first), read_score_report(second), chosen)
        if form == "json":
            write_difference(result, stream)
        else:
            print_difference(Terminal(stream), result)
