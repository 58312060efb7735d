"""Log output, the same in every process."""

import logging


def configure_logging() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("nextpick").setLevel(logging.INFO)
