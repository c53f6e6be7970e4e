"""The shapes of the tracking calls."""

from rest_framework import serializers

from localization.live.schema import PlaceSerializer

MOST_POSITIONS = 10_000


class SearchSerializer(serializers.Serializer):
    search = serializers.CharField(default="", allow_blank=True, max_length=100, help_text="A part of the name.")


class SpanSerializer(serializers.Serializer):
    since = serializers.DateTimeField(required=False, help_text="With no offset, in the site's time zone.")
    until = serializers.DateTimeField(required=False, help_text="Not included.")


class PageSerializer(SpanSerializer):
    limit = serializers.IntegerField(default=MOST_POSITIONS, min_value=1, max_value=MOST_POSITIONS)
    offset = serializers.IntegerField(default=0, min_value=0, max_value=10**9)


class InZoneSerializer(serializers.Serializer):
    floor_id = serializers.IntegerField()
    building = serializers.CharField(allow_null=True)
    floor = serializers.CharField(allow_null=True)
    zone = serializers.CharField(allow_null=True)


class PositionSerializer(InZoneSerializer, PlaceSerializer):
    device = serializers.CharField()
    time = serializers.DateTimeField()
    radius_m = serializers.FloatField(allow_null=True)
    confidence = serializers.FloatField(allow_null=True, help_text="The chance of the zone, or else of the point.")
    latitude = serializers.FloatField(allow_null=True)
    longitude = serializers.FloatField(allow_null=True)


class LastPositionSerializer(PositionSerializer):
    present = serializers.BooleanField(help_text="False once the device has gone silent.")


class DevicesSerializer(serializers.Serializer):
    results = LastPositionSerializer(many=True)


class HistorySerializer(serializers.Serializer):
    results = PositionSerializer(many=True)
    next = serializers.CharField(allow_null=True, help_text="The address of the next page.")


class ForgottenSerializer(serializers.Serializer):
    detail = serializers.CharField()


class ZoneCountSerializer(InZoneSerializer):
    devices = serializers.IntegerField()


class OccupancySerializer(serializers.Serializer):
    results = ZoneCountSerializer(many=True)


class ZoneDwellSerializer(InZoneSerializer):
    entries = serializers.IntegerField()
    stays = serializers.IntegerField(help_text="Those that have ended.")
    mean_dwell_s = serializers.FloatField(allow_null=True)
    peak = serializers.IntegerField(help_text="The most devices at once.")


class DwellSerializer(serializers.Serializer):
    results = ZoneDwellSerializer(many=True)
