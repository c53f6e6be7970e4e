"""Settings, driven by the environment. docs/deployment.md lists the variables."""

import json
import os
from datetime import timedelta
from pathlib import Path
from urllib.parse import quote, urlsplit

import environ
from django.http.request import split_domain_port

from invrss_site.data_folder import data_folder, make_private, secret_key
from invrss_site.sizes import MAX_FILES


def env(name: str) -> str:
    """A variable as it is. django-environ would take a secret that starts with `$` for the name of another."""
    return os.environ.get(name, "")


DATA_DIR = data_folder()
PACKAGE_DIR = Path(__file__).resolve().parent
# The wheel carries templates and static files inside this package; a checkout has them at its top.
ASSET_DIR = PACKAGE_DIR if (PACKAGE_DIR / "templates").is_dir() else PACKAGE_DIR.parent

SECRET_KEY = env("INVRSS_SECRET_KEY") or secret_key(DATA_DIR)
DEBUG = False

# The address that people type, with no slash at its end. Empty where it is not known: mail then carries no links.
PUBLIC_URL = env("INVRSS_PUBLIC_URL").rstrip("/")
public = urlsplit(PUBLIC_URL)
if PUBLIC_URL and (public.scheme not in ("http", "https") or not public.hostname or public.path):
    raise SystemExit(f"INVRSS_PUBLIC_URL must look like https://invrss.example.org, with no path; it is {PUBLIC_URL}.")

LOOPBACK = ("localhost", "127.0.0.1", "::1")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env("INVRSS_ALLOWED_HOSTS").replace(",", " ").split()]
if PUBLIC_URL:
    ALLOWED_HOSTS.append(split_domain_port(public.netloc)[0])
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL.lower()]

# An https address means that a proxy in front ends TLS, and says so in X-Forwarded-Proto.
behind_tls = public.scheme == "https"
PROXY_COUNT = int(env("INVRSS_PROXY_COUNT") or behind_tls)
if behind_tls:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = public.netloc
    SECURE_REDIRECT_EXEMPT = [r"^(healthz|readyz|metrics)$"]
    # Browsers' preload lists want a year, so this default cannot put the name on one.
    SECURE_HSTS_SECONDS = int(env("INVRSS_HSTS_SECONDS") or 180 * 24 * 3600)
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

METRICS_KEY = env("INVRSS_METRICS_KEY")
# In each web process, which cannot answer this many: only a lower figure holds a client back.
KEY_CALLS_PER_MINUTE = int(env("INVRSS_KEY_CALLS_PER_MINUTE") or 1_200_000)
# How long a request's body may pause, and how long a request waits for one query on PostgreSQL.
STALL_SECONDS = float(env("INVRSS_STALL_SECONDS") or 20)
QUERY_SECONDS = float(env("INVRSS_QUERY_SECONDS") or 20)

EMAIL_CONFIGURED = bool(env("EMAIL_URL"))
if EMAIL_CONFIGURED:
    vars().update(environ.Env.email_url_config(env("EMAIL_URL")))
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = env("INVRSS_EMAIL_FROM") or f"InvRSS <invrss@{public.hostname or 'localhost'}>"

WEBHOOK_HOSTS = env("INVRSS_WEBHOOK_HOSTS").replace(",", " ").split()
MQTT_URL = env("INVRSS_MQTT_URL")

OIDC_ISSUER = env("INVRSS_OIDC_ISSUER").removesuffix("/.well-known/openid-configuration").rstrip("/")
OIDC_CLIENT_ID, OIDC_CLIENT_SECRET = env("INVRSS_OIDC_CLIENT_ID"), env("INVRSS_OIDC_CLIENT_SECRET")
provider = urlsplit(OIDC_ISSUER)
if OIDC_ISSUER and not (OIDC_CLIENT_ID and (provider.scheme == "https" or provider.hostname in LOOPBACK)):
    raise SystemExit("INVRSS_OIDC_ISSUER must be an https address, and needs INVRSS_OIDC_CLIENT_ID beside it.")

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.contrib.humanize",
    "django.forms",
    "axes",
    "django_htmx",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "invrss_site.jobs",
    "invrss_site.accounts",
    "invrss_site.operations",
    "surveys",
    "surveys.editor",
    "surveys.collection",
    "localization",
    "localization.live",
    "localization.verdicts",
    "localization.dashboards",
    "localization.studies",
    "localization.robots",
    "localization.tracking",
    "localization.tracking.connections",
    "localization.tracking.find3",
    "guideline",
]

MIDDLEWARE = [
    "invrss_site.operations.health.probes_by_any_name",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "invrss_site.operations.observing.observe_requests",
    "invrss_site.web.compression.CompressText",
    "invrss_site.web.content_policy.ContentPolicy",
    "invrss_site.accounts.resending.RunFormsOnce",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "invrss_site.web.limits.request_limits",
    "invrss_site.accounts.signed_out.SignInFirst",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]

# Web pages at these origins may call the API, with a key. Cookies never cross, and no page is opened to them.
CORS_ALLOWED_ORIGINS = [each.rstrip("/").lower() for each in env("INVRSS_CORS_ORIGINS").replace(",", " ").split()]
CORS_URLS_REGEX = r"^/api/v1/"
CORS_EXPOSE_HEADERS = ["Retry-After"]
for origin in map(urlsplit, CORS_ALLOWED_ORIGINS):
    if not (origin.scheme and origin.hostname) or origin.path or "*" in origin.netloc:
        raise SystemExit(f"INVRSS_CORS_ORIGINS must be like https://app.example.org; it has {origin.geturl()}.")
if CORS_ALLOWED_ORIGINS:
    MIDDLEWARE.insert(1, "corsheaders.middleware.CorsMiddleware")

ROOT_URLCONF = "invrss_site.urls"
APPEND_SLASH = False

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSET_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "invrss_site.accounts.navigation.navigation",
            ],
            "builtins": [
                "django.templatetags.static",
                "django.contrib.humanize.templatetags.humanize",
                "invrss_site.web.filters",
                "invrss_site.jobs.tags",
            ],
        },
    }
]
FORM_RENDERER = "django.forms.renderers.TemplatesSetting"

if env("DATABASE_URL"):
    database = environ.Env.db_url_config(env("DATABASE_URL"))
else:
    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": DATA_DIR / "invrss.sqlite3"}
if database["ENGINE"].endswith("sqlite3"):
    make_private(Path(database["NAME"]))
    # Deferred transactions fail at once when two processes write; immediate ones queue.
    database["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 120,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA secure_delete=ON",
    }
else:
    database["ENGINE"] = "invrss_site.postgresql"
    # An unreachable server would otherwise hold each request for minutes, and a vanished one a job for hours.
    waits = {"connect_timeout": 3, "keepalives_idle": 15, "keepalives_interval": 5, "keepalives_count": 3}
    database["OPTIONS"] = waits | database.get("OPTIONS", {})
DATABASES = {"default": database | {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

REDIS_URL = env("REDIS_URL")
BROKER_FILE = DATA_DIR / "broker.sqlite3"
# Quoted, as `;` would part two brokers' addresses and `%20` would be read as a space.
BROKER_URL = REDIS_URL or f"sqla+sqlite:///{quote(BROKER_FILE.as_posix(), safe='/:')}"
# How long a silent worker keeps its job. Tests that kill workers shorten it.
JOB_LEASE_SECONDS = float(env("INVRSS_JOB_LEASE_SECONDS") or 15)

# Accounts lie below the app that defines a site, and know it by this name alone.
SITE_MODEL = "surveys.Site"
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "/"
LOGOUT_REDIRECT_URL = "login"
CSRF_FAILURE_VIEW = "invrss_site.web.failures.stale_form"
PASSWORD_RESET_TIMEOUT = 24 * 3600
validators = "django.contrib.auth.password_validation"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"{validators}.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": f"{validators}.UserAttributeSimilarityValidator"},
    {"NAME": f"{validators}.CommonPasswordValidator"},
    {"NAME": f"{validators}.NumericPasswordValidator"},
]

AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AXES_HANDLER = "invrss_site.accounts.lockout.Handler"
# The tightest limit. The handler adds wider ones for an address alone and for a name alone.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=10)
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_CLIENT_IP_CALLABLE = "invrss_site.web.addresses.client_address"
AXES_LOCKOUT_CALLABLE = "invrss_site.accounts.views.passwords.locked_out"
AXES_DISABLE_ACCESS_LOG = True
AXES_ENABLE_ADMIN = AXES_VERBOSE = False

LANGUAGE_CODE = "en-gb"
USE_I18N = False
TIME_ZONE = "UTC"

MEDIA_ROOT = DATA_DIR / "files"
STATIC_URL = "/static/"
STATIC_ROOT = DATA_DIR / "static"
STATIC_ROOT.mkdir(exist_ok=True)
STATICFILES_DIRS = [ASSET_DIR / "static"]
STATICFILES_FINDERS = [
    "django.contrib.staticfiles.finders.FileSystemFinder",
    "django.contrib.staticfiles.finders.AppDirectoriesFinder",
    "invrss_site.web.finders.PlotlyFinder",
]
STORAGES = {
    "default": {
        "BACKEND": env("INVRSS_STORAGE_BACKEND") or "invrss_site.storage.WholeFileStorage",
        "OPTIONS": json.loads(env("INVRSS_STORAGE_OPTIONS") or "{}"),
    },
    "staticfiles": {"BACKEND": "whitenoise.storage.CompressedStaticFilesStorage"},
}
FILE_UPLOAD_PERMISSIONS = 0o600
DATA_UPLOAD_MAX_NUMBER_FILES = MAX_FILES
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000
# The limit of every request body but an upload.
DATA_UPLOAD_MAX_MEMORY_SIZE = 16_000_000

# Plotly sets inline styles and exports pictures through blob addresses. Scripts come only from this server.
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "style-src": ["'self'", "'unsafe-inline'"],
        "img-src": ["'self'", "data:", "blob:"],
        "object-src": ["'none'"],
        "base-uri": ["'self'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
    }
}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_PARSER_CLASSES": ["invrss_site.web.api_json.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["invrss_site.web.api_json.JSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "invrss_site.web.api_json.AlwaysJSON",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "UNAUTHENTICATED_USER": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "InvRSS API",
    "DESCRIPTION": "Indoor location by Wi-Fi fingerprinting. Send a site's key as `Authorization: Bearer KEY`.",
    "VERSION": "1",
    "SERVE_INCLUDE_SCHEMA": False,
    "COMPONENT_SPLIT_REQUEST": True,
    "POSTPROCESSING_HOOKS": [
        "drf_spectacular.hooks.postprocess_schema_enums",
        "invrss_site.web.api_failures.add_failures",
    ],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
}

own_level = {"level": env("INVRSS_LOG_LEVEL").upper() or "WARNING"}
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"()": "invrss_site.operations.logs.Formatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        "axes": {"level": "ERROR"},
        **{package: own_level.copy() for package in ("invrss_site", "surveys", "localization", "guideline")},
    },
}
