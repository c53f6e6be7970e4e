from types import SimpleNamespace

from django.core.handlers.wsgi import WSGIRequest

from invrss_site.operations.rsgi import environ_of


def request(*headers, **changes):
    fields = {
        "proto": "http",
        "method": "GET",
        "path": "/",
        "query_string": "",
        "http_version": "1.1",
        "scheme": "http",
    }
    fields |= {"server": "127.0.0.1:8000", "client": "192.0.2.7:5000", "authority": None}
    scope = SimpleNamespace(headers=SimpleNamespace(items=lambda: headers), **fields | changes)
    return WSGIRequest(environ_of(scope) | {"wsgi.input": SimpleNamespace(read=None, readline=None)})


def test_repeated_headers_are_joined_and_one_with_underscores_cannot_pass_for_a_proxys():
    forwarded = ("x-forwarded-for", "10.0.0.1"), ("x-forwarded-for", "10.0.0.2"), ("x_forwarded_for", "10.6.6.6")
    made = request(*forwarded, ("x_forwarded_proto", "https"), ("cookie", "a=1"), ("cookie", "b=2"))
    assert made.META["HTTP_X_FORWARDED_FOR"] == "10.0.0.1,10.0.0.2" and "HTTP_X_FORWARDED_PROTO" not in made.META
    assert made.COOKIES == {"a": "1", "b": "2"}


def test_names_beyond_ascii_ipv6_and_http2s_host_arrive_whole():
    made = request(path="/病床 é", query_string="a=é&b=%C3%A9", client="[2001:db8::1]:5000", authority="localhost:8000")
    assert (made.path, made.GET.dict()) == ("/病床 é", {"a": "é", "b": "é"})
    assert (made.META["REMOTE_ADDR"], made.get_host()) == ("2001:db8::1", "localhost:8000")
