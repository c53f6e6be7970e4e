"""Accuracy and radio maps through the API."""

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from invrss_site.accounts.access import Action
from invrss_site.accounts.api import SiteAPIView
from invrss_site.jobs.running import prompt_work
from localization import fixed_map, scores
from localization.engine.names import DEFAULT_METHOD, METHODS
from localization.maps import active_map
from localization.models import Basis, RadioMap


class AccuracyQuerySerializer(serializers.Serializer):
    method = serializers.ChoiceField(METHODS, default=DEFAULT_METHOD)
    maps = serializers.ChoiceField(
        [Basis.CURRENT.value, Basis.CALIBRATIONS.value],
        default=Basis.CURRENT,
        help_text="The map that the site's rule gave just before each check, or the calibrations alone.",
    )
    map = serializers.IntegerField(required=False, help_text="Score this one map instead.")


def _figure(help_text: str = "") -> serializers.FloatField:
    return serializers.FloatField(allow_null=True, help_text=help_text)


class ScoreSerializer(serializers.Serializer):
    session = serializers.IntegerField()
    date = serializers.DateField()
    scans = serializers.IntegerField(help_text="Taken at the map's points.")
    correct = serializers.IntegerField()
    wrong = serializers.IntegerField()
    unanswered = serializers.IntegerField()
    mean_error_m = _figure()
    median_error_m = _figure()
    p90_error_m = _figure()
    within = _figure("The share placed on the right floor within the site's target distance.")
    right_floor = _figure()
    radius_holds = _figure()
    success = _figure()
    low = _figure()
    high = _figure()
    located = serializers.IntegerField()
    located_correct = serializers.IntegerField()
    elsewhere = serializers.IntegerField()
    name = serializers.CharField()
    map = serializers.IntegerField()
    alongside = serializers.BooleanField(help_text="Taken in the same visit as a calibration, which flatters it.")


class AccuracySerializer(serializers.Serializer):
    method = serializers.CharField()
    simulated = serializers.BooleanField()
    pending = serializers.BooleanField(help_text="True while a job is still bringing these figures up to date.")
    results = ScoreSerializer(many=True)


class Accuracy(SiteAPIView):
    action = Action.VIEW

    @extend_schema(
        summary="Each check session's score, oldest first",
        parameters=[AccuracyQuerySerializer],
        responses=AccuracySerializer,
        tags=["accuracy"],
    )
    def get(self, request: Request, slug: str) -> Response:
        query = AccuracyQuerySerializer(data=request.query_params)
        query.is_valid(raise_exception=True)
        asked = query.validated_data
        if "map" in asked:
            found, pending = fixed_map.scores_on(get_object_or_404(self.site.maps, pk=asked["map"]), asked["method"])
        else:
            pending = prompt_work(self.site.pk).exists()
            found = scores.paired_scores(self.site, asked["method"], asked["maps"])
        results = [
            score.counts.accuracy()
            | {"session": each.session_id, "date": each.session.date, "name": each.session.name}
            | {"map": each.map_id, "alongside": each.alongside}
            for each, score in found
        ]
        answer = {"method": asked["method"], "simulated": self.site.simulated, "pending": pending, "results": results}
        return Response(AccuracySerializer(answer).data)


class MapSerializer(serializers.ModelSerializer):
    learned_from_traffic = serializers.SerializerMethodField()

    class Meta:
        model = RadioMap
        fields = [
            *("id", "number", "reason", "sessions", "point_count", "source_count", "scan_count"),
            *("last_scan_at", "created_at", "learned_from_traffic"),
        ]

    def get_learned_from_traffic(self, radio_map: RadioMap) -> bool:
        return radio_map.traffic is not None


class MapListSerializer(serializers.Serializer):
    active = serializers.IntegerField(allow_null=True)
    results = MapSerializer(many=True)


class Maps(SiteAPIView):
    action = Action.VIEW

    @extend_schema(summary="The site's radio maps, oldest first", responses=MapListSerializer, tags=["accuracy"])
    def get(self, request: Request, slug: str) -> Response:
        active = active_map(self.site)
        results = self.site.maps.defer("spec", "point_ids").prefetch_related("sessions")
        return Response(MapListSerializer({"active": active and active.pk, "results": results}).data)
