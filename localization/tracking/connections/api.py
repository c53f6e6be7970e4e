from drf_spectacular.utils import OpenApiExample, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from invrss_site.accounts.access import Action
from invrss_site.accounts.api import SiteAPIView
from localization.tracking.connections import receivers
from surveys.scans import STRONGEST_DBM, WEAKEST_DBM

EXAMPLE = OpenApiExample("One report", {"receiver": "hall", "heard": {"ble:02:00:00:00:00:01": -71}}, request_only=True)


class ReceiverReportSerializer(serializers.Serializer):
    receiver = serializers.CharField(max_length=receivers.MAX_NAME_LENGTH)
    heard = serializers.DictField(
        child=serializers.FloatField(min_value=WEAKEST_DBM, max_value=STRONGEST_DBM),
        help_text="Each address with its level in dBm. A Bluetooth address begins with `ble:`.",
    )


class ReportReceiptSerializer(serializers.Serializer):
    followed = serializers.IntegerField(help_text="How many of the addresses are followed. The others are dropped.")


class ReceiverReports(SiteAPIView):
    action = Action.LOCATE

    @extend_schema(
        summary="What a fixed receiver has just heard of tags and phones",
        request=ReceiverReportSerializer,
        responses=ReportReceiptSerializer,
        examples=[EXAMPLE],
        tags=["tracking"],
    )
    def post(self, request: Request, slug: str) -> Response:
        body = request.data if isinstance(request.data, dict) else {}
        return Response({"followed": receivers.report(self.site, body.get("receiver"), body.get("heard"))})
