"""What a project may put between the `forager` spider and its pages."""


class RefuseAnswer:
    def process_spider_input(self, response):
        if response.url.endswith("/a"):
            raise ValueError


class CopyItem:
    async def process_spider_output(self, response, result):
        async for item in result:
            yield {"url": response.url, "kind": "another item"}
            yield {**item, "kind": "copy"}


class RewriteAnswer:
    def process_response(self, request, response):
        return response.replace(body=response.body.replace(b"<title>", b"<title>Seen: "))
