"""The shapes of the locate calls, for the OpenAPI document."""

from rest_framework import serializers

from localization.engine.names import METHODS
from localization.live.signals import MAX_DEVICE_LENGTH, MAX_REQUEST_LENGTH, MAX_USER_LENGTH
from surveys.api_scans import MAX_BATCH_SCANS, MAX_SCANS
from surveys.scans import STRONGEST_DBM, WEAKEST_DBM


def scan_list(most: int, help_text: str) -> serializers.ListField:
    scan = serializers.DictField(child=serializers.FloatField(min_value=WEAKEST_DBM, max_value=STRONGEST_DBM))
    return serializers.ListField(child=scan, min_length=1, max_length=most, help_text=help_text)


class LocateSerializer(serializers.Serializer):
    scans = scan_list(MAX_SCANS, "One scan, or several taken at one spot. Each maps a BSSID to its level in dBm.")
    method = serializers.ChoiceField(METHODS, required=False)
    device = serializers.CharField(
        required=False,
        allow_blank=True,
        allow_null=True,
        max_length=MAX_DEVICE_LENGTH,
        help_text="Who scanned. Where the site's tracking is on, the answer uses its earlier scans too.",
    )
    time = serializers.DateTimeField(
        required=False, allow_null=True, help_text="When the device scanned; Unix time is read too. Default: now."
    )
    user = serializers.CharField(
        required=False,
        allow_blank=True,
        allow_null=True,
        max_length=MAX_USER_LENGTH,
        help_text="Who asks for a robot. With this or `request`, a located position is stored for an hour.",
    )
    request = serializers.CharField(
        required=False,
        allow_blank=True,
        allow_null=True,
        max_length=MAX_REQUEST_LENGTH,
        help_text="What they want of it.",
    )


class BatchSerializer(serializers.Serializer):
    scans = scan_list(MAX_BATCH_SCANS, "Each is answered on its own.")
    method = serializers.ChoiceField(METHODS, required=False)


class PlaceSerializer(serializers.Serializer):
    point = serializers.CharField()
    floor = serializers.CharField(allow_null=True)
    x = serializers.FloatField(allow_null=True)
    y = serializers.FloatField(allow_null=True)


class EstimateSerializer(PlaceSerializer):
    radius_m = serializers.FloatField(allow_null=True, help_text="Holds the true position nine times in ten.")
    building = serializers.CharField(allow_null=True)
    zone = serializers.CharField(allow_null=True, help_text="The zone that holds x and y, or else the named room.")
    zone_confidence = serializers.FloatField(allow_null=True, help_text="The chance that the scan is from that zone.")
    latitude = serializers.FloatField(allow_null=True, help_text="WGS 84, where the floor has a place on the Earth.")
    longitude = serializers.FloatField(allow_null=True)


class CandidateSerializer(PlaceSerializer):
    building = serializers.CharField(required=False, allow_null=True, help_text="Only on a site with buildings.")
    confidence = serializers.FloatField(allow_null=True)


class AnswerSerializer(serializers.Serializer):
    status = serializers.ChoiceField(["located", "rescan", "unknown"])
    reason = serializers.CharField(allow_null=True)
    confidence = serializers.FloatField(allow_null=True, help_text="The chance that the point is the nearest one.")
    estimate = EstimateSerializer(allow_null=True)
    candidates = CandidateSerializer(many=True)
    effective_sources = serializers.IntegerField()
    method = serializers.CharField()
    map = serializers.IntegerField()


class QueuedSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    state = serializers.CharField(help_text="waiting, or claimed where the same user had already asked")
    expires_at = serializers.DateTimeField()


class LocatedSerializer(AnswerSerializer):
    tracked = serializers.BooleanField(required=False, help_text="Only with `device`. False while tracking is off.")
    robot_request = QueuedSerializer(required=False, help_text="Only where the call was put in the robots' queue.")


class AnswersSerializer(serializers.Serializer):
    results = AnswerSerializer(many=True)
