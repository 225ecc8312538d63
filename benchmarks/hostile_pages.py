"""Pages made to be costly. Each shape is a function from a count to markup of about that many parts."""

SENTENCE = "The harbour was dredged again in the spring, and the ferry now runs twice a day. "
LEAVE = "location.href = '/next';"


def each(template, count):
    return "".join(template.replace("@", str(number)) for number in range(count))


def script(source):
    return f"<script>{source}</script>"


SHAPES = {
    "nested blocks": lambda n: "<div>a" * n,
    "nested inline": lambda n: "<span><b>a" * (n // 2),
    "nested, then closed": lambda n: ("<div>" * 500 + "a" + "</div>" * 500) * (n // 500),
    "nested sections": lambda n: each("<section id=s@><p>a", n),
    "nested frames of a page": lambda n: each("<aside><nav><main>a@", n // 3),
    "blocks deep in inline": lambda n: "<span>" * 500 + "<p>a</p>" * n,
    "nested articles": lambda n: each("<article><time>@</time>", n),
    "nested headings": lambda n: "<section id=a><h2>" * 200 + "<a href=b>c</a>" * n,
    "nested links": lambda n: each("<a href=@><object>a ", n),
    "nested templates": lambda n: "<template>a" * n,
    "nested svg": lambda n: "<svg>" + "<g><title>a</title>" * n,
    "nested hidden": lambda n: f"<div style='font-size:0;color:red;background:red'>{SENTENCE}" * n,
    "misnested formatting": lambda n: "<b><i><p>a</b>b</i>" * n,
    "reopened formatting": lambda n: "<p>" + each("<b id=@>", n // 20) + "<p>a" * n,
    "reopened attributes": lambda n: "<p><b " + each("a@ ", n // 10) + ">" + "<p>a" * n,
    "reopened link": lambda n: f"<p><a href={'a' * n}>" + "<p>a" * n,
    "stray end tags": lambda n: "<span>" * 500 + "</x>" * n,
    "unknown tags": lambda n: each("<x@>a</x@>", n),
    "attributes": lambda n: "<p " + each("a@=1 ", n) + ">a",
    "attributes of the body": lambda n: each("<body a@=1>", n),
    "long class and style": lambda n: f"<p class='{'a-' * n * 5}' style='{'display ' * n}'>a",
    "style rules": lambda n: f"<style>{each('.c@{display:none}', n)}</style><p>{'cheap pills ' * 99}",
    "open style rule": lambda n: f"<style>{'.a ' * n * 5}</style><p>{'cheap pills ' * 99}",
    "links": lambda n: each("<a href=/@>page @</a> ", n),
    "links to many hosts": lambda n: each("<a href=//h@.test/>cheap pills</a> ", n),
    "one link, many labels": lambda n: each("<a href=/a>@</a> ", n),
    "links amid prose": lambda n: each("words <a href=/@>page</a> ", n),
    "links in noscript": lambda n: each("<noscript><a href=/@>a</a></noscript>", n),
    "hidden links": lambda n: "<div hidden>" * 50 + each("<a href=http://h@.test/>page @</a> ", n),
    "long base": lambda n: f"<base href=/{'a' * (n + 3000)}/>" + each("<a href=@>a</a>", n),
    "canonicals": lambda n: each("<link rel=canonical href=/@>", n),
    "long path": lambda n: f"<a href={'a/../%41' * n}>a</a>",
    "long query": lambda n: f"<a href=?{each('p@=é&', n)}>a</a>",
    "long host": lambda n: f"<a href=//{''.join(chr(0x4E00 + i % 20000) for i in range(n))}.test>a</a>",
    "many labels in a host": lambda n: f"<a href=//{'a.' * n * 5}test>a</a>",
    "table rows": lambda n: "<table>" + each("<tr><td>@<td>$@", n // 2),
    "table spans": lambda n: "<table>" + "<tr><td colspan=1000 rowspan=65534>a" * n,
    "nested tables": lambda n: "<table><tr><td>a" * (n // 3),
    "text astray in a table": lambda n: "<table>" + "words<tr>" * n,
    "options": lambda n: "<select><button><selectedcontent></button>" + "<option selected>a" * n,
    "paragraphs": lambda n: each(f"<p>@ {SENTENCE}", n),
    "headings": lambda n: f"<title>{'a ' * n}</title>" + each("<h1>b@</h1>", n),
    "landmarks and asides": lambda n: each(f"<main>{SENTENCE}<aside>@</aside></main>", n // 2),
    "cards": lambda n: each("<div><header><h2>@</h2></header>$@</div>", n // 2),
    "breaks in code": lambda n: "<pre>" + "a<br>" * n,
    "one word": lambda n: "a" * n * 20,
    "one number": lambda n: "1" * n * 20,
    "clocks": lambda n: "1:11" * n * 5,
    "keywords": lambda n: "cheap pills " * n,
    "cookie notices": lambda n: "cookies " + "we use " * n,
    "Chinese": lambda n: "".join(chr(0x4E00 + i * i % 3001) for i in range(n * 5)),
    "combining marks": lambda n: "a" + "\u0301\u0316" * n,
    "expanding characters": lambda n: "\ufdfa" * n,
    "spaces": lambda n: "a" + " \xa0" * n * 10 + "b",
    "entities": lambda n: "&amp;&#x41;&notin&" * n,
    "one long entity": lambda n: "&#" + "1" * n * 20,
    "comments": lambda n: "a<!-- -->" * n + "<!--" * n,
    "angle brackets": lambda n: "<" * n + "<a " * n,
    "refreshes": lambda n: each("<meta http-equiv=refresh content='99;url=/@'>", n),
    "long refresh": lambda n: f"<meta http-equiv=refresh content='0{' ' * n * 5};url={'a ' * n}'>",
    "refreshes, long base": lambda n: f"<base href=/{'a' * n}/>" + "<meta http-equiv=refresh content=1>" * n,
    "dates": lambda n: f"<meta name=date content='{'1 ' * n}'>" + "<b itemprop=datePublished>a" * n,
    "scripts": lambda n: script(LEAVE) * n,
    "long script": lambda n: script("a = 1;" * n + LEAVE),
    "nested script": lambda n: script(LEAVE + "(" * n + ")" * n),
    "broken script": lambda n: script(LEAVE + "/*`${" * n),
    "doubling string": lambda n: script("a = 'a';" + "a += a;" * n + "location = a"),
    "mentions of location": lambda n: script("location " * n + "location" + " " * n * 10),
}
