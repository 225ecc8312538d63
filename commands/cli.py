from scrapy.commands import ScrapyCommand


class Command(ScrapyCommand):
    def short_desc(self) -> str:
        return "Inspect a crawl's store"

    def run(self, args: list[str], opts: object) -> None:
        raise NotImplementedError
