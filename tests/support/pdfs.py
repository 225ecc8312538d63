"""Small PDFs, written by hand so that a test needs no library to make one."""

from textwrap import wrap


def pdf(*pages, info="", link=None, trailer=""):
    """Each page is a text with a paragraph on each line. `info` and `trailer` are in PDF syntax."""
    annotations = f"/Annots[<</Subtype/Link/Rect[0 0 9 9]/A<</S/URI/URI({link})>>>>]" if link else ""
    kids = " ".join(f"{5 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
        f"<<{info}>>",
    ]
    for text in pages:
        lines = "".join(f"({line}) '" for part in text.splitlines() for line in wrap(part, 80))
        stream = f"BT /F 10 Tf 12 TL 50 780 Td {lines} ET"
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>"
            f"/Contents {len(objects) + 2} 0 R{annotations}>>",
            f"<</Length {len(stream)}>>stream\n{stream}\nendstream",
        ]
    content, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(content):010} 00000 n \n"
        content += f"{number} 0 obj\n{body}\nendobj\n"
    table += f"trailer<</Size {len(objects) + 1}/Root 1 0 R/Info 4 0 R{trailer}>>\n"
    end = f"startxref\n{len(content)}\n%%EOF"
    return (content + table + end).encode("latin-1")


def encrypted_pdf():
    key = f"<{'ab' * 32}>"
    return pdf("Secret", trailer=f"/ID[{key}{key}]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O{key}/U{key}>>")
